"""Share a large batch among the cores. The kernels release the GIL, so plain threads will do."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numba

from motor_envs.physics.simd import WIDE
from motor_envs.simulator.lanes import LANES

# Waking a thread takes as long as stepping 10,000 trials, or 3,000 on narrower registers.
LEAST_SHARE = 12_288 if WIDE else 4_096

Result = TypeVar("Result")


def shares(size: int) -> list[slice]:
    """A range of whole blocks for each thread. NUMBA_NUM_THREADS limits how many there are."""
    count = max(1, min(numba.config.NUMBA_NUM_THREADS, size // LEAST_SHARE))
    each = -(-size // (count * LANES)) * LANES
    return [slice(first, first + each) for first in range(0, size, each)]


def together(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Do the first job in this thread and the rest in others. Even an error waits for all."""
    others = [_pool().submit(job) for job in jobs[1:]]
    try:
        own = jobs[0]()
    finally:
        theirs = [future.result() for future in others]
    return [own, *theirs]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="motor-envs")


if hasattr(os, "register_at_fork"):  # a forked child inherits the pool, but not its threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
