"""When a movement begins and ends, and the shape of its speed profile."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import fftconvolve, savgol_coeffs

from motor_envs.lab.measures import series
from motor_envs.physics import checks
from motor_envs.physics.checks import Array

THRESHOLD = 0.05  # of the peak speed
WINDOW = 0.07  # s
_DEGREE, _LEAST_REACH = 3, 2  # a cubic, through at least two samples on each side


class Movement(NamedTuple):
    onset: Array
    end: Array
    movement_time: Array
    time_to_peak: Array  # as a share of the movement time
    peak_speed: Array
    peak_to_mean: Array


def movement(t: ArrayLike, velocity: ArrayLike, threshold: float = THRESHOLD) -> Movement:
    """The span round the peak in which speed exceeds `threshold` times the peak; NaN if at rest."""
    velocity = series.vectors("velocity", velocity)
    t, speed = series.times(t, velocity), series.length(velocity)
    peak_time, peak = series.peak(t, speed)
    peak = np.where(peak > 0, peak, np.nan)
    level = checks.number("threshold", threshold, 0, 0.5) * peak
    count = speed.shape[-1]
    index, top, slow = np.arange(count), speed.argmax(-1)[..., None], speed <= level[..., None]
    first = np.where(slow & (index < top), index + 1, 0).max(-1)
    last = np.where(slow & (index > top), index, count).min(-1)
    onset, end = (series.crossing(speed, level, i, of=t) + 0 * peak for i in (first, last))
    time = end - onset
    mean = series.ratio(series.integral(t, speed, onset, end), time)
    return Movement(onset, end, time, series.ratio(peak_time - onset, time), peak[()], peak / mean)


def velocity(t: ArrayLike, position: ArrayLike, window: float = WINDOW) -> Array:
    """A cubic Savitzky-Golay derivative over `window` seconds. Sampling may be uneven."""
    position, window = series.vectors("position", position), checks.positive("window", window)
    if not np.isfinite(position).all():
        raise ValueError("position must be finite")
    t = series.times(t, position).reshape(-1, position.shape[-2])
    paths = (position[..., 0] + 1j * position[..., 1]).reshape(t.shape)
    steps = (t == t[:, -1:]).argmax(1)[:, None]  # without the padding
    dt = (t[:, -1:] - t[:, :1]) / steps
    reaches = np.minimum(np.maximum(np.rint(window / 2 / dt + 1e-6), _LEAST_REACH), steps)[:, 0]
    slopes = np.empty_like(paths)
    for reach in np.unique(reaches):
        rows = reaches == reach
        ticks = (t[rows] - t[rows, :1]) / dt[rows]
        slopes[rows] = _slopes(ticks, paths[rows], steps[rows], int(reach)) / dt[rows]
    return np.stack([slopes.real, slopes.imag], -1).reshape(position.shape)


def _slopes(ticks: Array, paths: Array, steps: Array, reach: int) -> Array:
    """Resample at whole ticks, differentiate, and return to the ticks given."""
    count = ticks.shape[1]
    lanes = count * np.arange(len(ticks))[:, None]  # trials end to end, for one call of np.interp
    paths = paths - paths[:, :1]

    def at(grid: Array) -> Array:
        return np.interp(lanes + np.clip(grid, 0, steps), (lanes + ticks).ravel(), paths.ravel())

    # Reflection through each end point continues a path at the velocity that it had.
    grid = np.arange(-reach, count + reach, dtype=float)
    nearest = np.clip(grid, 0, steps)
    even = 2 * at(nearest) - at(2 * nearest - grid)
    weights = savgol_coeffs(2 * reach + 1, min(_DEGREE, 2 * reach), deriv=1)
    slopes = fftconvolve(even, weights[None], "valid", axes=1)
    return np.interp(lanes + ticks, np.arange(slopes.size), slopes.ravel())
