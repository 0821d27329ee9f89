"""Cut a long table of samples into trials, and hand them out in stacks of similar length."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from motor_envs.extras import needs
from motor_envs.lab.measures import series, speed
from motor_envs.lab.measures.screening import LEAST_SAMPLES, Index, Rows, screen
from motor_envs.physics.checks import LARGEST, Array

with needs("lab"):
    import pandas as pd

KEYS = ["subject", "trial", "block", "kind"]
REQUIRED = ("trial", "t", "x", "y")
DEFAULTS = {"subject": 1, "block": "all", "kind": "normal"}
NUMBERS = ("t", "x", "y", "vx", "vy", "fx", "fy", "target_x", "target_y")
STACK = 100_000  # samples, few enough to stay in the processor's cache
HOME = 0.25  # a target this much nearer than the trial's furthest marks the start, not a goal


class Recordings:
    """`labels` has a row for each trial, in the order of the experiment, with its `problem`.

    `notes` says which trials are measured on less than was recorded, and why.
    """

    def __init__(self, samples: pd.DataFrame) -> None:
        if missing := [name for name in REQUIRED if name not in samples]:
            raise ValueError(f"the samples have no column {', '.join(missing)}")
        if samples.empty:
            raise ValueError("there are no samples")
        keys = [key for key in KEYS if key in samples]
        columns = {name: _numbers(samples[name]) for name in NUMBERS if name in samples}
        rows = Rows(columns, groups(samples, keys))
        heads = rows.starts
        if (np.diff(rows.owner) < 0).any():
            together = rows.owner.argsort(kind="stable")
            rows, heads = rows.take(together), together[heads]
        rows, causes, bridged = screen(rows)
        problem = np.select(list(causes.values()), list(causes), np.array(None))
        absent = {key: value for key, value in DEFAULTS.items() if key not in keys}
        labels = samples[keys].iloc[heads].reset_index(drop=True).assign(**absent)[KEYS]
        order = _chronological(labels)
        self.labels = labels.assign(problem=problem).iloc[order].reset_index(drop=True)
        self.columns = rows.columns
        self._starts, self._counts = rows.starts[order], rows.counts[order]

        away = rows.from_start()
        homing = away[rows.lasts] < np.maximum.reduceat(away, rows.starts) / 2
        for stack in self.stacks(homing[order] & self.labels["problem"].isna()):
            self._counts[stack.trials] = np.minimum(self._counts[stack.trials], stack.outward())
        self.notes = {
            "bad samples left out": bridged[order],
            "return left out": self._counts < rows.counts[order],
        }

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
        """NaN while none is shown, or only the start is."""
        target = self._pair("target_x", "target_y")
        away = series.length(target - self.position[:, :1])
        target[away < HOME * np.fmax.reduce(away, 1, keepdims=True)] = np.nan
        return target

    @cached_property
    def target_ends(self) -> tuple[Array, Array]:
        """The first target shown, and the last."""
        shown, rows = ~np.isnan(self.target[..., 0] + self.target[..., 1]), np.arange(len(self.t))
        return self.target[rows, shown.argmax(1)], self.target[rows, -1 - shown[:, ::-1].argmax(1)]

    def outward(self) -> Index:
        """How many samples come before the hand sets off back to the start, where it ends."""
        moved = self.position - self.position[:, :1]
        away, index = series.length(moved), np.arange(moved.shape[1])
        midway = (away.max(1) + away[:, -1]) / 2
        still_out = index <= np.where(away >= midway[:, None], index, 0).max(1, keepdims=True)
        turn = np.where(still_out & (series.dot(self.velocity, moved) >= 0), index, 0).max(1)
        # A wide loop to the target is no return.
        arrives = series.length(self.position[:, -1] - self.target_ends[1]) < away[:, -1]
        return np.where(arrives | (turn < LEAST_SAMPLES), len(index), turn + 1)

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
    return table.groupby(keys, sort=False, dropna=False, observed=True).ngroup().to_numpy()


def _numbers(column: pd.Series) -> Array:
    """Text and absurd values count as missing, so that they spoil only their own trial."""
    if column.dtype.kind in "mM":
        raise TypeError(f"column {column.name} must hold numbers in SI units, not {column.dtype}")
    numeric = column if column.dtype.kind == "f" else pd.to_numeric(column, errors="coerce")
    values = numeric.to_numpy(float, na_value=np.nan)
    absurd = np.abs(values) > LARGEST**3
    return np.where(absurd, np.nan, values) if absurd.any() else values


def _chronological(labels: pd.DataFrame) -> Index:
    """By subject and trial number; by block first if numbers restart. Text keeps its order."""
    number = pd.to_numeric(labels["trial"].astype(object), errors="coerce").to_numpy(float)
    block = groups(labels, ["subject", "block"])
    if np.isnan(number).all():
        number = np.arange(len(labels))
    in_blocks = groups(labels, ["subject", "block", "trial"]).max()
    restarts = in_blocks > groups(labels, ["subject", "trial"]).max()
    return np.lexsort((number, block * restarts, groups(labels, ["subject"])))
