"""Late, noisy and partial observations, as a stage after the step that costs nothing when unused.

Its noise has streams of its own, so that a seed gives the same motor noise whatever the senses.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from motor_envs.physics.checks import Array
from motor_envs.simulator.compiler import compiled
from motor_envs.simulator.layout import Flags
from motor_envs.simulator.noise import halves, next_word, normal_pair, seeded
from motor_envs.tasks.task import Sensing

MOST_DELAYED = 2**28  # numbers in the delay lines of a batch
_OTHER_SEED = np.uint64(0x9E3779B97F4A7C15)  # far from the seeds of the batch's motor noise

Words = NDArray[np.uint64]
Integers = NDArray[np.int64]


class Senses:
    def __init__(self, sensing: Sensing, perfect: NDArray[Any], scale: Array) -> None:
        """`perfect` is the buffer of full observations, which are in units of `scale`."""
        size, self._components = len(perfect), np.array(sensing.components)
        shape = (size, sensing.delay + 1, len(self._components))
        if np.prod(shape) > MOST_DELAYED:
            raise ValueError(
                f"a delay of {sensing.delay:,} steps in {size:,} envs is more than the "
                f"{MOST_DELAYED:,} numbers that a batch may hold: use fewer envs"
            )
        self.scale = scale[self._components]
        self.observation = np.zeros(shape[::2], perfect.dtype)
        self._perfect, self._sd = perfect, np.array(sensing.noise) / self.scale
        self._lines = np.zeros(shape, perfect.dtype)
        self._oldest = np.zeros(size, np.int64)
        self._streams = np.zeros((size, 4), np.uint64)

    def seed(self, trials: Integers, seeds: Words) -> None:
        _seed(self._streams, trials, seeds + _OTHER_SEED)

    def sense(self, chosen: Flags, starting: bool) -> None:
        """Observe the chosen trials. Before one starts, its state was always its first."""
        memory = (self._lines, self._oldest, self._streams)
        _sense(
            chosen, starting, self._perfect, self._components, self._sd, *memory, self.observation
        )


@compiled
def _seed(streams: Words, trials: Integers, seeds: Words) -> None:
    for i in range(len(trials)):
        for j, word in enumerate(seeded(seeds[i])):
            streams[trials[i], j] = word


@compiled
def _sense(
    chosen: Flags,
    starting: bool,
    perfect: Array,
    components: Integers,
    sd: Array,
    lines: Array,
    oldest: Integers,
    streams: Words,
    seen: Array,
) -> None:
    length = lines.shape[1]
    for i in range(len(chosen)):
        if not chosen[i]:
            continue
        for slot in range(length) if starting else range(oldest[i], oldest[i] + 1):
            for j in range(len(components)):
                lines[i, slot, j] = perfect[i, components[j]]
        oldest[i] = oldest[i] + 1 if oldest[i] + 1 < length else 0

        stream: Any = (streams[i, 0], streams[i, 1], streams[i, 2], streams[i, 3])
        for j in range(len(components)):
            if j % 2 == 0:
                word, stream = next_word(stream)
                normals = normal_pair(*halves(word))
            seen[i, j] = lines[i, oldest[i], j] + sd[j] * normals[j % 2]
        streams[i, 0], streams[i, 1], streams[i, 2], streams[i, 3] = stream
