"""Velocity servos: the HJB policy moves the hand directly, but the env takes an acceleration."""

import math
from typing import NamedTuple

import numpy as np

from agents.base import Array

LAG = 0.05  # s, of the plain servo

# The paced servo aims to be just past the finish line and still moving, so that it does cross.
OVERSHOOT = 0.35  # of the target's radius
LAST_STEP_PAST = 0.7  # at most this share of the last step, or the hand would cross too soon
FINAL_SPEED = 0.5  # of the highest speed allowed
SLACK = 0.1  # the share of either tolerance that costs as much as one piece at full command
PIECES = 10  # the most pieces of constant command in a plan
PASSES = 4  # each holds the commands that the last one found too large at their limit


class Rules(NamedTuple):
    """What a person is told of the task."""

    dt: float
    duration: float
    max_command: float
    target_radius: float
    max_speed: float


def plain(rules: Rules, wanted: Array, velocity: Array) -> Array:
    """Follow the wanted velocity with a fixed lag."""
    return (wanted - velocity) / max(LAG, rules.dt)


def paced(rules: Rules, way: Array, velocity: Array, step: Array) -> Array:
    """The first of the least-effort commands that move the hand by `way` at the deadline.

    With τ left, and away from the command's limit, this tends to a servo of gain 4/τ on the
    velocity 1.5 way/τ.
    """
    steps_left = np.maximum(math.ceil(round(rules.duration / rules.dt, 6)) - step, 1)[:, None]
    time_left, pieces = steps_left * rules.dt, np.minimum(steps_left, PIECES)
    final_speed = FINAL_SPEED * rules.max_speed
    overshoot = min(OVERSHOOT * rules.target_radius, LAST_STEP_PAST * final_speed * rules.dt)
    place_unit, speed_unit = SLACK * rules.target_radius, SLACK * rules.max_speed

    # What each piece adds to the final speed and place at full command, by piece, hand and axis.
    piece, length = np.arange(PIECES)[:, None, None], time_left / pieces
    kick = (piece < pieces) * length * rules.max_command
    shift = kick * (time_left - (piece + 0.5) * length)
    return (
        rules.max_command
        * _least_effort(
            shift / place_unit,
            kick / speed_unit,
            (way + np.array([0, overshoot]) - velocity * time_left) / place_unit,
            (np.array([0, final_speed]) - velocity) / speed_unit,
        )[0]
    )


def _least_effort(a: Array, b: Array, a_goal: Array, b_goal: Array) -> Array:
    """Roughly the |u| ≤ 1 of least ‖u‖² + (a·u - a_goal)² + (b·u - b_goal)², along axis 0."""
    u = np.zeros((len(a), *a_goal.shape))
    for _ in range(PASSES):
        free = abs(u) < 1
        held, free_a, free_b = np.where(free, 0, u), free * a, free * b
        a_left, b_left = a_goal - (held * a).sum(0), b_goal - (held * b).sum(0)
        aa, ab, bb = 1 + (free_a * a).sum(0), (free_a * b).sum(0), 1 + (free_b * b).sum(0)
        best = free_a * (bb * a_left - ab * b_left) + free_b * (aa * b_left - ab * a_left)
        u = held + best / (aa * bb - ab**2)
        if abs(u).max(initial=0) <= 1:
            break
        u = u.clip(-1, 1)
    return u
