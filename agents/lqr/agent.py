"""The best linear policy for a system with control-dependent noise, from its model."""

from typing import Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from agents import moments
from agents.base import Agent, Array, model_of
from agents.checks import flag
from agents.lqr import jump


class LQR(Agent):
    """The finite-horizon policy u = offsets[step] - gains[step] x.

    On ArmReach it is the optimum, and `expected_cost` is exact. On TargetJump it is a baseline,
    which heads for the jump's mean if it may `anticipate`.
    """

    planner = True
    stored = ("anticipate", "gains", "offsets", "expected_cost", "_tick")

    def __init__(self, env: gym.Env, seed: int | None = None, anticipate: bool = True) -> None:
        super().__init__(env, seed)
        self.anticipate = flag("anticipate", anticipate)
        self.gains: Array | None = None
        self.offsets: Array | None = None
        self.expected_cost: float | None = None
        self._tick: float | None = None  # dt, where the observation shows the time

    def learn(self, trials: int = 0) -> Self:
        """Solve the env's model, once. A planner takes no trials."""
        if self.gains is None:
            model = model_of(self.env)
            if getattr(model, "sensing", None):
                raise ValueError("LQR needs the whole state, at once and without noise: use LQG")
            if hasattr(model, "jumps"):
                affine, self._tick = jump.solve(model, self.anticipate), model.dt
            else:
                affine, self.expected_cost = moments.backward_pass(model)
            self.gains, self.offsets = affine[..., :-1], -affine[..., -1]
        return self

    @property
    def gain(self) -> Array:
        """The gain at the first step, which for a long reach is the stationary one."""
        return self.linear_law()[0][0]

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        gains, offsets = self.linear_law()
        if self._tick is not None:
            step = np.rint(observed[:, jump.TIME] / self._tick).astype(np.int64)
        # A caller that never passes `episode_start` counts on through trials of full length.
        step = step % len(gains)
        if (step == step[0]).all():
            return offsets[step[0]] - observed @ gains[step[0]].T
        return offsets[step] - np.einsum("nij,nj->ni", gains[step], observed)

    def linear_law(self) -> tuple[Array, Array]:
        if self.gains is None or self.offsets is None:
            raise ValueError("this LQR has no policy yet: call learn()")
        return self.gains, self.offsets
