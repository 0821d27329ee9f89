"""Base seeds for separate purposes, far enough apart that their streams never overlap."""

import zlib

import numpy as np

from motor_envs.physics import checks


def base_seed(seed: int, purpose: str, *indices: int) -> int:
    """A 63-bit seed of its own for each `purpose`, and each subject or run within it."""
    key = (zlib.crc32(purpose.encode()), *indices)
    sequence = np.random.SeedSequence(checks.whole("seed", seed, 0), spawn_key=key)
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1
