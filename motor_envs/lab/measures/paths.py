"""Where the hand went. A reach's line runs from its first sample to `target`; + is to its right."""

import numpy as np
from numpy.typing import ArrayLike

from motor_envs.lab.measures import series
from motor_envs.physics import checks
from motor_envs.physics.checks import Array

HEADING_SHARE = 0.1  # of the distance to the target


def lateral_error(position: ArrayLike, target: ArrayLike) -> Array:
    """Each sample's distance to the right of the line."""
    moved, line = _from_start(position, target)
    return series.rightward(moved, series.unit(line))


def max_lateral_error(position: ArrayLike, target: ArrayLike) -> Array:
    """The lateral error of largest size, with its sign, on the way out.

    The way out ends where the hand is furthest along the line, so that a corrective swing cannot
    flip the sign. If the hand never gets halfway, the whole trial counts.
    """
    moved, line = _from_start(position, target)
    error, progress = series.rightward(moved, series.unit(line)), series.dot(moved, line)
    halfway = progress.max(-1, keepdims=True) >= series.dot(line, line) / 2
    returning = halfway & (np.arange(error.shape[-1]) > progress.argmax(-1, keepdims=True))
    return series.pick(error, np.where(returning, 0, np.abs(error)).argmax(-1))[()]


def endpoint_error(position: ArrayLike, target: ArrayLike) -> Array:
    """The distance from the last sample to the target."""
    moved, line = _from_start(position, target)
    return series.length(moved[..., -1, :] - line[..., 0, :])


def anticipation(t: ArrayLike, position: ArrayLike, target: ArrayLike, when: ArrayLike) -> Array:
    """The lateral error from the unmoved `target` at time `when`; NaN outside the trial."""
    position, when = series.vectors("position", position), np.asarray(when, float)
    t = series.times(t, position)
    error = series.value_at(t, lateral_error(position, target), when)
    slack = 1e-9 * (t[..., -1] - t[..., 0])
    return np.where((t[..., 0] - slack <= when) & (when <= t[..., -1] + slack), error, np.nan)[()]


def initial_heading(position: ArrayLike, target: ArrayLike, share: float = HEADING_SHARE) -> Array:
    """The hand's bearing, to the right of the line, once it is `share` of the distance out."""
    moved, line = _from_start(position, target)
    ahead, out = series.unit(line), series.length(moved)
    level = checks.positive("share", share) * series.length(line)
    beyond = out >= level
    right, forward = (
        series.crossing(out, level[..., 0], beyond.argmax(-1), of=part)
        for part in (series.rightward(moved, ahead), series.dot(moved, ahead))
    )
    return np.where(beyond.any(-1), np.degrees(np.arctan2(right, forward)), np.nan)[()]


def entry_time(t: ArrayLike, position: ArrayLike, target: ArrayLike, radius: ArrayLike) -> Array:
    """When the hand first comes within `radius` of the target, if it does, even between samples."""
    moved, line = _from_start(position, target)
    t, radius = series.times(t, moved), np.asarray(radius, float)
    if not (radius > 0).all():
        raise ValueError(f"radius must be positive, not {radius.min()}")
    gap, step = (moved - line)[..., :-1, :], np.diff(moved, axis=-2)
    # The share s of a step at which |gap + s step| = radius is the lesser root of a s² + 2 b s + c.
    a, b = series.dot(step, step), series.dot(gap, step)
    c = series.dot(gap, gap) - radius[..., None] ** 2
    with np.errstate(invalid="ignore"):
        share = np.where(c <= 0, 0, series.ratio(-b - np.sqrt(b**2 - a * c), a))
    entries = np.where((share >= 0) & (share <= 1), t[..., :-1] + share * np.diff(t), np.nan)
    return np.fmin.reduce(entries, -1)


def _from_start(position: ArrayLike, target: ArrayLike) -> tuple[Array, Array]:
    position, target = series.vectors("position", position), np.asarray(target, float)
    if target.shape not in ((2,), (*position.shape[:-2], 2)):
        raise ValueError(f"target must be one (x, y), or one a trial, not of shape {target.shape}")
    start = position[..., :1, :]
    return position - start, target[..., None, :] - start
