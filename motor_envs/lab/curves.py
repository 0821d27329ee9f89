"""Train an agent, scoring it along the way."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym

from motor_envs.lab.evaluation import Score, evaluate

# A new point is scored once the steps have grown by this factor, which suits a logarithmic axis.
SPACING = 1.2


class Point(NamedTuple):
    steps: int
    score: Score


class Curve:
    """Call it with an agent as that learns. Scoring uses other trials, and disturbs nothing."""

    def __init__(self, env: gym.Env, trials: int, seed: int, show: Callable[[int], Any]) -> None:
        self.points: list[Point] = []
        self._score = lambda agent: evaluate(agent, env, trials, seed)
        self._show = show

    def __call__(self, agent: Any) -> None:
        self._show(agent.num_timesteps)
        if not self.points or agent.num_timesteps >= SPACING * self.points[-1].steps:
            self.finish(agent)

    def finish(self, agent: Any) -> None:
        """Score the agent as it is now."""
        if self.points and self.points[-1].steps == agent.num_timesteps:
            self.points.pop()
        self.points.append(Point(agent.num_timesteps, self._score(agent)))
