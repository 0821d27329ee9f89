"""Arithmetic on stacks of sampled signals, whose last axis is time, and of vectors in the plane."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motor_envs.physics.checks import Array


def vectors(name: str, values: ArrayLike) -> Array:
    array = np.asarray(values, float)
    if array.ndim < 2 or array.shape[-1] != 2 or array.shape[-2] < 2:
        raise ValueError(
            f"{name} must have shape (..., samples, 2), with at least 2 samples, not {array.shape}"
        )
    return array


def times(t: ArrayLike, samples: Array) -> Array:
    """The time of each of the vectors in `samples`. Trials may share one row of times."""
    t, shape = np.asarray(t, float), samples.shape[:-1]
    if t.shape not in (shape, shape[-1:]):
        raise ValueError(f"t must have shape {shape}, a time for each sample, not {t.shape}")
    if not (np.isfinite(t).all() and (np.diff(t) >= 0).all() and (t[..., -1] > t[..., 0]).all()):
        raise ValueError("t must be finite, and must advance without ever running backwards")
    return np.broadcast_to(t, shape)


def dot(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def length(a: Array) -> Array:
    return np.sqrt(dot(a, a))


def unit(a: Array) -> Array:
    return ratio(a, length(a)[..., None])


def rightward(a: Array, ahead: Array) -> Array:
    """The part of `a` that points to the right of the unit vector `ahead`."""
    return a[..., 0] * ahead[..., 1] - a[..., 1] * ahead[..., 0]


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom != 0, top / bottom, otherwise)


def pick(signal: Array, index: Any) -> Array:
    """One sample of each trial. An index beyond either end gives that end."""
    index = np.clip(index, 0, signal.shape[-1] - 1)
    return np.take_along_axis(signal, index[..., None], -1)[..., 0]


def crossing(signal: Array, level: Any, index: Any, of: Array) -> Array:
    """The value of `of` where `signal` passes `level`, between samples `index` - 1 and `index`."""
    before, after = pick(signal, index - 1), pick(signal, index)
    share = ratio(level - before, after - before, 0)
    return (1 - share) * pick(of, index - 1) + share * pick(of, index)


def value_at(t: Array, signal: Array, when: Any) -> Array:
    """Each trial's signal at one time of its own, held beyond the ends."""
    when = np.asarray(when, float)
    return crossing(t, when, (t < when[..., None]).sum(-1), of=signal)


def position_at(t: Array, position: Array, when: Any) -> Array:
    return np.stack([value_at(t, position[..., axis], when) for axis in (0, 1)], -1)


def integral(t: Array, signal: Array, start: Array, end: Array) -> Array:
    """The trapezoid rule, between times that need not be those of samples."""
    first, last = value_at(t, signal, start)[..., None], value_at(t, signal, end)[..., None]
    start, end = start[..., None], end[..., None]
    inside = np.where(t < start, first, np.where(t > end, last, signal))
    return np.asarray(np.trapezoid(inside, np.clip(t, start, end)))


def peak(t: Array, signal: Array) -> tuple[Array, Array]:
    """The time and height of the top of a parabola through the highest sample and those beside."""
    top = signal.argmax(-1)
    when, height = pick(t, top), pick(signal, top)
    back, on = when - pick(t, top - 1), pick(t, top + 1) - when
    rise, fall = (
        ratio(height - pick(signal, top - 1), back),
        ratio(pick(signal, top + 1) - height, on),
    )
    bend = ratio(fall - rise, back + on)
    slope = rise + bend * back
    shift = np.nan_to_num(ratio(-slope, 2 * bend))  # none at either end of a trial
    return when + shift, height + np.nan_to_num(slope * shift / 2)
