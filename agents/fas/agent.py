"""TargetJump by the function approximation scheme of Simpkins, Liu & Todorov, §II-B and III-2."""

from dataclasses import asdict
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.base import Agent, Array, attribute
from agents.checks import count, flag
from agents.fas import model as fas_model
from agents.fas import servo
from agents.fas.belief import Belief
from agents.fas.collocation import Solution
from agents.fas.model import Tracking
from agents.fas.servo import Rules

POSITION, VELOCITY, TARGET, TIME = slice(0, 2), slice(2, 4), 4, 5  # in the observation


class FAS(Agent):
    """Learns where the target tends to jump, and steers by an HJB solution over that belief.

    Args:
        seed: Seeds the first reset. The HJB solution does not depend on it.
        solver: "policy" for policy iteration, or "paper" for eq. 28.
        mixing: Weigh the seen and the predicted target by the uncertainty (eq. 11), or equally.
        printed: Act as the paper prints it: keep the prediction after the jump is seen, and ignore
            the deadline.
        discount: ζ, in 1/s.
        gain: The policy's speed for each metre of error near the target, in 1/s. It sets β.
        cost_width: √γ, in m.
        gaussians: The number of Gaussian features.
        points: The number of collocation states.
    """

    # A save holds the settings, not the weights, which are solved again when first needed.
    stored = ("printed", "_settings", "_rules", "_belief")

    def __init__(
        self,
        env: gym.Env,
        seed: int | None = None,
        solver: str = "policy",
        mixing: bool = True,
        printed: bool = False,
        discount: float = 40.0,
        gain: float = 5.0,
        cost_width: float = 0.3,
        gaussians: int = 700,
        points: int = 4000,
    ) -> None:
        super().__init__(env, seed)
        mixing, printed = flag("mixing", mixing), flag("printed", printed)
        problem = Tracking(solver, mixing, discount, gain, cost_width, gaussians, points)
        fas_model.solved(problem)  # so that settings that diverge fail here
        self.printed = printed
        self._settings = asdict(problem)
        self._belief: tuple[Any, ...] = Belief()

    @property
    def belief(self) -> Belief:
        """The next jump's `mean` (m) and `variance` (m²), and the step it is `shown_at`."""
        return Belief(*self._belief)

    @property
    def solution(self) -> Solution:
        """The HJB solution, which agents of equal settings share."""
        return fas_model.solved(Tracking(**self._settings))

    @property
    def errors(self) -> Array:
        """The mean square Bellman error after each iteration (eq. 29), over that of w = 0."""
        return self.solution.errors

    @property
    def weights(self) -> Array:
        """The Gaussians' weights, then the 43 quadratics'."""
        return self.solution.weights

    def residual(self, points: int = 4000, seed: int = 0) -> float:
        """The RMS Bellman error at states that the solve never saw, over the RMS state cost."""
        if not count("points", points, fas_model.MAX_POINTS):
            raise ValueError("points must be at least 1")
        (rng,) = np.random.default_rng(seed).spawn(1)  # never the solve's own stream
        return self.solution.residual(fas_model.random_states(points, rng))

    def learn(self, trials: int = 100) -> Self:
        """Run `trials` trials, and update the belief after each."""
        for _ in range(count("trials", trials)):
            self._belief = self.belief.after_trial(self._observe_trial()[:, TARGET])
        return self

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        rules, belief, velocity = Rules(*self._rules), self.belief, observed[:, VELOCITY]
        if self.printed:
            x = _states(observed, belief.mean, belief.variance)
            return servo.plain(rules, fas_model.velocity(self.solution, x), velocity)
        clock = np.rint(observed[:, TIME] / rules.dt)
        x = _states(observed, *belief.within_trial(observed[:, TARGET], clock))
        way = fas_model.way(self.solution, x, self._settings["gain"])
        return servo.paced(rules, way, velocity, clock)

    def _attach(self, env: gym.Env) -> None:
        super()._attach(env)
        self._rules = [attribute(env, name) for name in Rules._fields]
        shapes = env.observation_space.shape, env.action_space.shape
        if None in self._rules or shapes != ((6,), (2,)):
            raise TypeError(
                f"FAS is for TargetJump, not for {self._task}: it needs that task's spaces, and an "
                f"env that publishes {', '.join(Rules._fields)}"
            )


def _states(observed: Array, mean: ArrayLike, variance: ArrayLike) -> Array:
    """Eq. 5. The target stays on the line y = 0."""
    columns = *observed[:, POSITION].T, observed[:, TARGET], 0.0, mean, variance
    return np.column_stack(np.broadcast_arrays(*columns))
