"""TargetJump as a linear-quadratic problem: the linear baseline.

The hit-or-miss cost becomes a quadratic one at a step of arrival, which is fixed beforehand. Until
the jump is seen the hand aims at its mean (best for a quadratic cost) or at the initial target.
"""

from typing import Any

import numpy as np
from scipy.linalg import block_diag

from agents import moments
from agents.base import Array

TIME = 5  # its place in the observation
# The hand aims to be just past the finish line and still moving, so that it crosses on time.
DEPTH = 0.2  # of the target's radius
PACE = 0.5  # of the highest speed allowed


def solve(model: Any, anticipate: bool) -> Array:
    """The gain at each step, on the observation with a 1 appended."""
    guess = model.jump_probs @ model.jumps if anticipate else 0.0
    surprise = model.jump_probs @ (model.jumps - guess) ** 2
    values, gains = _by_steps_to_go(model)

    start = np.append(model.start - [guess, 0, 0, 0], 1)
    arrivals = np.arange(1, model.steps + 1)
    correction = surprise * values[np.maximum(arrivals - model.seen_step, 0), 0, 0]
    costs = values[arrivals] @ start @ start + correction + model.w_time * model.dt * arrivals
    arrival = arrivals[costs.argmin()]

    # The gains act on the hand's position relative to its aim: the seen target, plus the guess
    # while that has not moved. A hand that is late keeps the last step's gain.
    steps = np.arange(model.steps)
    relative = gains[np.maximum(arrival - steps, 1) - 1]
    on_aim = -relative[..., 0]
    constant = relative[..., -1] + guess * on_aim * (steps < model.seen_step)[:, None]
    return np.dstack([relative[..., :-1], on_aim, np.zeros_like(on_aim), constant])


def _by_steps_to_go(model: Any) -> tuple[Array, Array]:
    """The cost to go with 0, 1, ... steps left, and the gain with 1, 2, ... left."""
    goal = np.array([0, DEPTH * model.target_radius, 0, PACE * model.max_speed])
    tolerance = np.repeat([model.target_radius, model.max_speed], 2)
    error = np.column_stack([np.eye(4), -goal]) / tolerance[:, None]
    values, gains = [model.miss_cost * error.T @ error], []
    effort = block_diag(np.zeros((5, 5)), model.w_energy * model.dt * np.eye(2))
    for _ in range(model.steps):
        H = effort + moments.action_value(model.transition, values[-1])
        gains.append(moments.best_gain(H, 5))
        values.append(moments.under(gains[-1], H))
    return np.array(values), np.array(gains)
