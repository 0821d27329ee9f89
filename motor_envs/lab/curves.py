"""Score an agent as it learns."""

import time
from typing import NamedTuple

import gymnasium as gym

from motor_envs.lab.evaluation import Score, evaluate
from motor_envs.lab.policies import Policy
from motor_envs.simulator.simulator import meter

# A new point is scored once the steps have grown by this factor, which suits a logarithmic axis.
SPACING = 1.2


class Point(NamedTuple):
    steps: int
    score: Score


class Curve:
    """Scoring uses trials of its own, and does not disturb the learner."""

    def __init__(self, env: gym.Env, trials: int, seed: int) -> None:
        self.points: list[Point] = []
        self.seconds, self.steps = 0.0, 0  # spent on scoring
        self._exam = (env, trials, seed)

    def note(self, policy: Policy, steps: int, last: bool = False) -> None:
        """Score the policy after `steps`, if that is the end or far enough from the last point."""
        before = self.points[-1].steps if self.points else 0
        if steps > before and (last or steps >= SPACING * before):
            began, counted = time.perf_counter(), meter.steps
            self.points.append(Point(steps, evaluate(policy, *self._exam)))
            self.seconds += time.perf_counter() - began
            self.steps += meter.steps - counted
