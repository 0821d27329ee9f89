"""The forces with which a hand meets a field."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from motor_envs.lab.measures import series
from motor_envs.physics import checks
from motor_envs.physics.checks import Array


def force_compensation(
    t: ArrayLike, channel_force: ArrayLike, field_force: ArrayLike, line: ArrayLike
) -> Array:
    """The slope of the channel's force regressed on the field's, both across `line`.

    Both are forces on the hand, so a hand that would have cancelled the field scores 1. The
    intercept absorbs a sensor's offset; against a constant force there can be none.
    """
    channel = series.vectors("channel_force", channel_force)
    t, ahead = series.times(t, channel), series.unit(np.asarray(line, float))[..., None, :]
    met = series.rightward(channel, ahead)
    due = series.rightward(series.vectors("field_force", field_force), ahead)
    varying = due - (np.trapezoid(due, t) / (t[..., -1] - t[..., 0]))[..., None]
    constant = np.trapezoid(varying**2, t) < 1e-4 * np.trapezoid(due**2, t)
    due = np.where(constant[..., None], due, varying)
    return series.ratio(np.trapezoid(met * due, t), np.trapezoid(due**2, t))[()]


class Ellipse(NamedTuple):
    major: float  # half-axes, in N/m
    minor: float
    angle: float  # of the major axis, anticlockwise from +x, from 0 to 180
    outline: Array  # the force for a unit displacement in each direction, as (361, 2)


def stiffness_ellipse(gain: ArrayLike) -> Ellipse:
    """The image of the unit circle under a stiffness, or the position columns of a gain in SI."""
    gain = np.asarray(gain, float)
    if gain.ndim != 2 or len(gain) != 2 or gain.shape[1] < 2:
        raise ValueError(f"gain must have 2 rows and at least 2 columns, not shape {gain.shape}")
    stiffness = np.array(checks.array("gain", gain[:, :2], (2, 2)))
    axes, (major, minor), _ = np.linalg.svd(stiffness)
    turn = np.radians(np.arange(361))
    outline = np.stack([np.cos(turn), np.sin(turn)], -1) @ stiffness.T
    angle = np.degrees(np.arctan2(axes[1, 0], axes[0, 0])).round(9) % 180
    return Ellipse(float(major), float(minor), float(angle), outline)
