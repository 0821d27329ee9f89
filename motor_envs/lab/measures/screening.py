"""Find a recording's faults: leave out the samples that a trial can spare, and name the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from motor_envs.physics.checks import Array

Index = NDArray[np.intp]
Flags = NDArray[np.bool_]

LEAST_SAMPLES = 5
SPARE = 0.1  # the share of a trial's samples that may be dropouts, or be missing at its ends
LEAP, FASTEST = 0.05, 5.0  # m and m/s: a step beyond both is no hand's, if it is also abrupt
# A pause in the samples is a hole if it is long, in s and in mean steps, and the hand moved in it.
HOLE_SECONDS, HOLE_STEPS = 0.06, 4
HOLE_METRES, HOLE_SHARE = 0.002, 0.05  # the share is of the hand's greatest distance from its start


class Rows:
    """Columns of samples, with each trial's together. `owner` numbers each row's trial from 0."""

    def __init__(self, columns: dict[str, Array], owner: Index) -> None:
        self.columns, self.owner = columns, owner
        self.counts = np.bincount(owner)
        self.starts = self.counts.cumsum() - self.counts
        self.lasts = self.starts + self.counts - 1

    def take(self, rows: Index | Flags) -> "Rows":
        return Rows({name: column[rows] for name, column in self.columns.items()}, self.owner[rows])

    def without(self, rows: Flags) -> "Rows":
        return self.take(~rows) if rows.any() else self

    def tally(self, rows: Index | Flags) -> Index:
        """How many of `rows` each trial has."""
        return np.bincount(self.owner[rows], minlength=len(self.counts))

    def span(self) -> Array:
        t = self.columns["t"]
        return np.maximum.reduceat(t, self.starts) - np.minimum.reduceat(t, self.starts)

    def from_start(self) -> Array:
        """Each sample's distance from its trial's first."""
        x, y = (self.columns[k] - self.columns[k][self.starts].repeat(self.counts) for k in "xy")
        return np.sqrt(x * x + y * y)

    def steps(self) -> tuple[Array, Array, Array]:
        """The changes in t, x and y from each sample to the next of its trial, or else NaN."""
        t, x, y = (np.diff(self.columns[name], append=np.nan) for name in "txy")
        t[self.lasts] = x[self.lasts] = y[self.lasts] = np.nan
        return t, x, y


class Screened(NamedTuple):
    rows: Rows  # each trial's in order of time
    problems: dict[str, Flags]  # by cause, the first that applies being the one to name
    bridged: Flags  # the trials that had samples left out


def screen(rows: Rows) -> Screened:
    given = rows.counts
    missing = np.isnan(sum(rows.columns[name] for name in "txy"))
    lost = rows.tally(missing)
    # What the hand did is known across a gap, but not before the first sample or after the last.
    open_ended = (missing[rows.starts] | missing[rows.lasts]) & (lost > SPARE * given)
    gutted = open_ended | (lost > given / 2)
    rows, restarts = _in_time_order(rows.without(missing & ~gutted[rows.owner]))
    span = rows.span()
    rows.columns["t"] = _spread(rows)
    leaps = _leaps(rows)
    for bad_samples in (_dropouts, _frozen):
        if len(leaps):
            rows = rows.without(bad_samples(rows, leaps))
            leaps = _leaps(rows)
    problems = {
        "too few samples": rows.counts < LEAST_SAMPLES,
        "missing t, x or y": gutted,
        "time does not advance": span == 0,
        "time restarts": restarts,
        "position leaps": rows.tally(leaps) > 0,
        "gap in the movement": rows.tally(_holes(rows, span)) > 0,
    }
    return Screened(rows, problems, rows.counts < given)


def _in_time_order(rows: Rows) -> tuple[Rows, Flags]:
    """Also which trials hold a second one of the same name."""
    t, owner = rows.columns["t"], rows.owner
    back = np.flatnonzero((t[1:] < t[:-1]) & (owner[1:] == owner[:-1]))
    # Shuffled rows step back often. A rare, long step back starts another trial.
    long = back[t[back] - t[back + 1] > rows.span()[owner[back]] / 2]
    restarts = (rows.tally(long) > 0) & (rows.tally(back) <= rows.counts / 10)
    return rows.take(np.lexsort((t, owner))) if len(back) else rows, restarts


def _spread(rows: Rows) -> Array:
    """Samples that share a coarse time stamp are spaced evenly up to the next stamp."""
    t, starts = rows.columns["t"], rows.starts
    fresh = np.append(True, t[1:] != t[:-1])
    fresh[starts] = True
    if fresh.all():
        return t
    firsts = np.flatnonzero(fresh)
    repeats = np.diff(firsts, append=len(t))
    step = np.diff(t[firsts], append=np.nan) / repeats
    last = np.searchsorted(firsts, rows.lasts + 1) - 1  # it has no next: use the trial's mean step
    step[last] = (t[firsts[last]] - t[starts]) / np.maximum(firsts[last] - starts, 1)
    return t + (np.arange(len(t)) - firsts.repeat(repeats)) * step.repeat(repeats)


def _leaps(rows: Rows) -> Index:
    """The rows after which the position changes as no hand's does."""
    dt, dx, dy = rows.steps()
    far = np.flatnonzero(dx * dx + dy * dy > LEAP**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        before, own, after = ((dx[i] + 1j * dy[i]) / dt[i] for i in (far - 1, far, far + 1))
        abrupt = np.fmax(abs(own - before), abs(own - after)) > 0.9 * abs(own)
    return far[abrupt & (abs(own) > FASTEST)]


def _dropouts(rows: Rows, leaps: Index) -> Flags:
    """A tracker that loses its marker leaps to a stand-in, such as 0 or -9999, and later back."""
    flips = np.bincount(leaps + 1, minlength=len(rows.owner)).cumsum()
    away = (flips - flips[rows.starts][rows.owner]) % 2 == 1
    away ^= (rows.tally(away) > rows.counts / 2)[rows.owner]  # the trial may begin with one
    return away & (rows.tally(away) <= SPARE * rows.counts)[rows.owner]


def _frozen(rows: Rows, leaps: Index) -> Flags:
    """A tracker that stalls repeats its last position, and then leaps to catch up."""
    _, dx, dy = rows.steps()
    repeats = np.append(False, (dx == 0) & (dy == 0))[:-1]
    stall = (~repeats).cumsum()
    return repeats & np.isin(stall, stall[leaps])


def _holes(rows: Rows, span: Array) -> Index:
    """The rows after which part of a movement went unrecorded."""
    dt, dx, dy = rows.steps()
    longest = np.maximum(HOLE_SECONDS, HOLE_STEPS * span / rows.counts)
    at = np.flatnonzero(dt > longest[rows.owner])
    if not len(at):
        return at
    extent = np.maximum.reduceat(rows.from_start(), rows.starts)[rows.owner[at]]
    return at[np.hypot(dx[at], dy[at]) > np.maximum(HOLE_METRES, HOLE_SHARE * extent)]
