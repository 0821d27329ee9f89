"""What a reset asks of each trial of a batch: its seed, and its variant of the task."""

import pickle
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from motor_envs.physics import checks
from motor_envs.tasks.task import Task


class Seeds(NamedTuple):
    """The trials whose streams restart, and from what. Seeds count modulo 2⁶⁴."""

    trials: NDArray[np.int64]
    values: NDArray[np.uint64]

    @classmethod
    def parse(cls, seed: int | Sequence[int | None] | None, size: int) -> Self:
        """From nothing, from one seed that counts up, or from a seed or None for each trial."""
        if seed is None:
            return cls(np.empty(0, np.int64), np.empty(0, np.uint64))
        if checks.depth(seed) == 0:
            return cls(np.arange(size), np.arange(size, dtype=np.uint64) + _word(seed))
        given = {i: _word(s) for i, s in enumerate(_each("seed", seed, size)) if s is not None}
        return cls(np.array(list(given), np.int64), np.array(list(given.values()), np.uint64))


class Variants(NamedTuple):
    """The distinct tasks of a reset, and which of them each trial runs (one entry: all trials)."""

    tasks: Sequence[Task]
    which: NDArray[np.int64]

    @classmethod
    def parse(cls, task: Task, options: Mapping[str, Any] | None, size: int) -> Self:
        """From options that each hold one value, or one for each trial."""
        options = task.check_options(options)
        varying = {
            name: _each(name, value, size)
            for name, value in options.items()
            if task.is_several(name, value)
        }
        if not varying:
            return cls([task.with_options(options)], np.zeros(1, np.int64))
        codes = reduce(lambda a, b: _codes(a * size + b), map(_codes, varying.values()))
        examples = np.empty(codes.max() + 1, np.int64)
        examples[codes] = np.arange(size)
        own = [{name: values[i] for name, values in varying.items()} for i in examples.tolist()]
        return cls(task.variants({**options, **changes} for changes in own), codes)


def _word(seed: Any) -> np.uint64:
    return np.uint64(checks.whole("seed", seed, 0) % 2**64)


def _each(name: str, values: Any, size: int) -> Sequence[Any]:
    if len(values) != size:
        raise ValueError(
            f"{name} needs one value, or one for each of {size} envs, not {len(values)}"
        )
    return values


def _codes(values: Any) -> NDArray[np.int64]:
    """0, 1, 2, ... for the distinct values."""
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype != object:
        return np.unique(values, return_inverse=True)[1]
    places: dict[Any, int] = defaultdict(count().__next__)
    try:
        return np.fromiter(map(places.__getitem__, values), np.int64, len(values))
    except TypeError:  # dicts, lists and arrays have no hash
        with suppress(pickle.PicklingError, AttributeError):
            return _codes(list(map(pickle.dumps, values)))
    return np.arange(len(values))  # the task will say which is wrong
