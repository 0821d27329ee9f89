"""Cut a long table of samples into trials, and hand them out in stacks of similar length."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motor_envs.extras import needs
from motor_envs.lab.measures import speed
from motor_envs.physics.checks import LARGEST, Array

with needs("lab"):
    import pandas as pd

Index = NDArray[np.intp]
Flags = NDArray[np.bool_]
KEYS = ["subject", "trial", "block", "kind"]
DEFAULTS = {"subject": 1, "block": "all", "kind": "normal"}
NUMBERS = ("t", "x", "y", "vx", "vy", "fx", "fy", "target_x", "target_y")
LEAST_SAMPLES = 5
STACK = 100_000  # samples, few enough to stay in the processor's cache


class Recordings:
    """`labels` has a row for each trial, in the order of the experiment, with its `problem`."""

    def __init__(self, samples: pd.DataFrame) -> None:
        if missing := [name for name in ("trial", "t", "x", "y") if name not in samples]:
            raise ValueError(f"the samples have no column {', '.join(missing)}")
        if samples.empty:
            raise ValueError("there are no samples")
        keys = [key for key in KEYS if key in samples]
        owner = groups(samples, keys)
        self.columns = {name: _numbers(samples[name]) for name in NUMBERS if name in samples}
        counts = np.bincount(owner)
        starts = counts.cumsum() - counts
        heads = starts
        if (np.diff(owner) < 0).any():
            order = owner.argsort(kind="stable")
            owner, heads = owner[order], order[starts]
            self._reorder(order)
        problem = self._problems(owner, starts, counts)
        self.columns["t"] = _spread(self.columns["t"], starts, counts)
        absent = {key: value for key, value in DEFAULTS.items() if key not in keys}
        labels = samples[keys].iloc[heads].reset_index(drop=True).assign(**absent)[KEYS]
        order = _chronological(labels)
        self.labels = labels.assign(problem=problem).iloc[order].reset_index(drop=True)
        self._starts, self._counts = starts[order], counts[order]

    def stacks(self, chosen: Any) -> Iterator["Stack"]:
        """The trials for which `chosen` is true. Padding adds at most a quarter to each."""
        trials = np.flatnonzero(chosen)
        sizes = (np.log(self._counts[trials]) / np.log(1.25)).astype(int)
        for size in np.unique(sizes):
            alike = trials[sizes == size]
            longest = self._counts[alike].max()
            each = max(1, STACK // longest)
            for part in np.split(alike, range(each, len(alike), each)):
                steps = np.minimum(np.arange(longest), self._counts[part, None] - 1)
                yield Stack(self.columns, part, self._starts[part, None] + steps)

    def first(self, name: str) -> Array:
        """A column at each trial's first sample."""
        if name not in self.columns:
            return np.full(len(self.labels), np.nan)
        return self.columns[name][self._starts]

    def _reorder(self, order: Index) -> None:
        self.columns = {name: column[order] for name, column in self.columns.items()}

    def _problems(self, owner: Index, starts: Index, counts: Index) -> NDArray[Any]:
        """Why each trial cannot be measured, or None. Sorts each trial's rows by time."""
        t, x, y = (self.columns[name] for name in "txy")
        gaps = np.logical_or.reduceat(np.isnan(t + x + y), starts)
        span = np.maximum.reduceat(t, starts) - np.minimum.reduceat(t, starts)
        back = np.flatnonzero((t[1:] < t[:-1]) & (owner[1:] == owner[:-1]))
        # Shuffled rows step back often. A rare, long step back is a second trial of the same name.
        leaps = back[t[back] - t[back + 1] > span[owner[back]] / 2]
        often = np.bincount(owner[back], minlength=len(counts)) > counts / 10
        restarts = np.isin(np.arange(len(counts)), owner[leaps]) & ~often
        if len(back):
            self._reorder(np.lexsort((t, owner)))
        causes = {
            "too few samples": counts < LEAST_SAMPLES,
            "missing t, x or y": gaps,
            "time does not advance": span == 0,
            "time restarts": restarts,
        }
        return np.select(list(causes.values()), list(causes), np.array(None))


class Stack:
    """Some trials, each padded with its last sample. What the table lacks is NaN."""

    def __init__(self, columns: dict[str, Array], trials: Index, rows: Index) -> None:
        self.trials, self._columns, self._rows = trials, columns, rows
        self.t = columns["t"][rows] - columns["t"][rows[:, :1]]
        self.position = self._pair("x", "y")

    @cached_property
    def velocity(self) -> Array:
        """As recorded; an axis with any gap in a trial is derived from the position instead."""
        velocity = self._pair("vx", "vy")
        gaps = np.isnan(velocity.sum(1, keepdims=True))
        if (rows := gaps[:, 0, 0] | gaps[:, 0, 1]).any():
            derived = speed.velocity(self.t[rows], self.position[rows])
            velocity[rows] = np.where(gaps[rows], derived, velocity[rows])
        return velocity

    @cached_property
    def target(self) -> Array:
        return self._pair("target_x", "target_y")

    @cached_property
    def force(self) -> Array:
        """A rig that records the force on one axis applies none on the other."""
        return self._pair("fx", "fy", absent=0)

    def _pair(self, *names: str, absent: float = np.nan) -> Array:
        # Each axis is contiguous in memory, which makes arithmetic on it several times faster.
        pair = np.empty((2, *self._rows.shape))
        for axis, name in enumerate(names):
            pair[axis] = self._columns[name][self._rows] if name in self._columns else absent
        return np.moveaxis(pair, 0, -1)


def groups(table: pd.DataFrame, keys: list[str]) -> Index:
    """A number for each row's combination of keys, in order of first appearance."""
    numbers = np.zeros(len(table), np.intp)
    for key in keys:
        codes, values = pd.factorize(table[key], use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(values) + codes)[0]
    return numbers


def _numbers(column: pd.Series) -> Array:
    """Text and absurd values count as missing, so that they spoil only their own trial."""
    if column.dtype.kind in "mM":
        raise TypeError(f"column {column.name} must hold numbers in SI units, not {column.dtype}")
    numeric = column if column.dtype.kind == "f" else pd.to_numeric(column, errors="coerce")
    values = numeric.to_numpy(float, na_value=np.nan)
    absurd = np.abs(values) > LARGEST**3
    return np.where(absurd, np.nan, values) if absurd.any() else values


def _spread(t: Array, starts: Index, counts: Index) -> Array:
    """Samples that share a coarse time stamp are spaced evenly up to the next stamp."""
    fresh = np.append(True, t[1:] != t[:-1])
    fresh[starts] = True
    if fresh.all():
        return t
    firsts = np.flatnonzero(fresh)
    repeats = np.diff(firsts, append=len(t))
    step = np.diff(t[firsts], append=np.nan) / repeats
    last = np.searchsorted(firsts, starts + counts) - 1  # it has no next: use the trial's mean step
    step[last] = (t[firsts[last]] - t[starts]) / np.maximum(firsts[last] - starts, 1)
    return t + (np.arange(len(t)) - firsts.repeat(repeats)) * step.repeat(repeats)


def _chronological(labels: pd.DataFrame) -> Index:
    """By subject and trial number; by block first if numbers restart. Text keeps its order."""
    number = pd.to_numeric(labels["trial"].astype(object), errors="coerce").to_numpy(float)
    block = groups(labels, ["subject", "block"])
    if np.isnan(number).all():
        number = np.arange(len(labels))
    in_blocks = groups(labels, ["subject", "block", "trial"]).max()
    restarts = in_blocks > groups(labels, ["subject", "trial"]).max()
    return np.lexsort((number, block * restarts, groups(labels, ["subject"])))
