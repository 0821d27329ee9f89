"""The optimal policy of a linear system with control-dependent noise, from its model."""

from typing import Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from agents import moments
from agents.base import Agent, Array, model_of


class LQR(Agent):
    """The finite-horizon optimum u = -gains[step] x + offsets[step], and its `expected_cost`."""

    stored = ("gains", "offsets", "expected_cost")

    def __init__(self, env: gym.Env, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self.gains: Array | None = None
        self.offsets: Array | None = None
        self.expected_cost: float | None = None

    def learn(self, trials: int = 0) -> Self:
        """Solve the env's model, once. A planner takes no trials."""
        if self.gains is None:
            affine, self.expected_cost = moments.backward_pass(model_of(self.env))
            self.gains, self.offsets = affine[..., :-1], -affine[..., -1]
        return self

    @property
    def gain(self) -> Array:
        """The gain at the first step, which for a long trial is the stationary one."""
        return self._solution()[0][0]

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        gains, offsets = self._solution()
        # A caller that never passes `episode_start` counts on through trials of full length.
        step = step % len(gains)
        if (step == step[0]).all():
            return offsets[step[0]] - observed @ gains[step[0]].T
        return offsets[step] - np.einsum("nij,nj->ni", gains[step], observed)

    def _solution(self) -> tuple[Array, Array]:
        if self.gains is None or self.offsets is None:
            raise ValueError("this LQR has no policy yet: call learn()")
        return self.gains, self.offsets
