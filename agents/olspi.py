"""Optimistic least-squares policy iteration (Pang, Cui & Jiang 2022), one trial at a time.

Each trial explores around the gain K, adds its steps to a least-squares problem of fixed size, and
takes one guarded step of policy iteration. The plant's matrices are never estimated.
"""

from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.base import Agent, Array, attribute, count
from agents.exploration import Trial, explore
from agents.lookahead import FOLDS, Lookahead, moments, variance
from agents.quadratic import form
from agents.regulator import matrix, step_cost

# Exploration's share of the cost, for each weighting of the rows. Noise proportional to the command
# leaves a quiet probe as informative as a loud one, but a probe must stand out from additive noise.
SHARES = (0.05, 0.5)
PATIENCE = 12  # trials after which a first gain that is still in doubt is improved anyway
SETBACKS = 3  # trials in a row cut short, after which a learnt gain is pulled back
FAILURES = 5  # trials in a row that condemn a first gain
MARGINAL = 1 - 1e-6  # a growth factor that rounding cannot tell from 1


class OLSPI(Agent):
    """Learns the gain K of u = -Kx that minimises ∫ xᵀQx + uᵀRu dt, without a model.

    Args:
        env: A linear env whose observation is its state.
        initial_gain: A gain that stabilises, in SI. By default a stiff arm on ArmReach, else zero.
        estimator: "trial" updates the gain after every trial.
        Q, R, dt: The cost weights and the time step; by default the env's.
        seed: Seeds the exploration and the env's first reset.
    """

    stored = (
        *("gain", "initial_gain", "estimator", "trials", "_cost", "_moments", "_visited", "_rows"),
        *("_horizon", "_failures", "_setbacks", "_typical", "_share", "_curvature", "_smoothness"),
    )

    def __init__(
        self,
        env: gym.Env,
        initial_gain: ArrayLike | None = None,
        estimator: str = "trial",
        Q: ArrayLike | None = None,
        R: ArrayLike | None = None,
        dt: float | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed)
        if estimator != "trial":
            raise ValueError(f"estimator must be 'trial', not {estimator!r}")
        given: dict[str, Any] = {"Q": Q, "R": R, "dt": dt}
        problem = {name: attribute(env, name) if v is None else v for name, v in given.items()}
        if missing := [name for name, value in problem.items() if value is None]:
            raise ValueError(f"the env does not publish {', '.join(missing)}: pass to OLSPI")
        n, m = len(self.observation_scale), len(self.action_scale)
        self._cost = step_cost(**problem, states=n, commands=m)
        if initial_gain is None:
            initial_gain = _default_gain(env, problem["dt"], (m, n))

        self.estimator = estimator
        self.initial_gain = matrix("initial_gain", initial_gain, (m, n))
        self.gain = self.initial_gain.copy()
        self.trials = 0
        self._moments = moments(np.empty((0, n + m)), np.empty((0, n)), np.empty((len(SHARES), 0)))
        self._visited = np.zeros((n, n))  # Σ xxᵀ
        self._rows = self._horizon = self._failures = self._setbacks = 0
        self._typical = 1.0  # a step's cost, as a geometric mean over trials
        self._share = SHARES[0]
        self._curvature = np.diag(self._cost)[n:]  # the cost of a unit error in each command
        self._smoothness = 0.7

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        return -observed @ self.gain.T

    def learn(self, trials: int = 30) -> Self:
        """Run `trials` more trials, and improve the gain after each."""
        for _ in range(count("trials", trials)):
            unproven = np.array_equal(self.gain, self.initial_gain)
            # Exploration can hide whether a weak gain gets anywhere, so try it once without.
            quiet = unproven and self.trials == FAILURES and self._share == SHARES[0]
            moved = self._practise(quiet)
            lookahead = Lookahead(self._moments, self._cost, len(self._visited))
            self._share = SHARES[lookahead.weighting]
            growth = lookahead.growth(self.gain)
            if unproven and not self._vouch(growth, stuck=quiet and not moved):
                if self.trials >= PATIENCE and self._informed:
                    self._improve(lookahead, growth)
            elif self._setbacks >= SETBACKS and not unproven:
                # Trials that are cut short bring too few data to correct the step that cut them.
                self.gain = (self.gain + self.initial_gain) / 2
            elif not self._improve(lookahead, growth) and growth.max() >= 1:
                # New data cast doubt on an earlier step, and offer no way forward.
                self.gain = (self.gain + self.initial_gain) / 2
        return self

    def _practise(self, quiet: bool) -> bool:
        """Run one trial and add its steps to the data. False if it ran its course to no avail."""
        # A seeded reset restarts an env's schedule of trials, so seed only an env's first.
        first = not self.trials or self.env.unwrapped._np_random is None
        seed = int(self.rng.integers(2**63)) if first else None
        start = self.to_si(self.env.reset(seed=seed)[0])
        opening = self._state_cost(start)
        if not self.trials and opening > 0:
            self._typical = opening / 5  # a guess for one trial: the cost decays from there
        size = np.sqrt(self._share * self._typical / len(self.gain) / self._curvature)
        space = self.action_space
        size = np.minimum(size, self.action_scale * (space.high / 8 - space.low / 8))
        # Exploring may be what cuts trials short.
        size /= 2 ** min(max(self._setbacks, self._failures), SETBACKS)
        trial = explore(self, start, self.gain, 0 * size if quiet else size, self._smoothness)

        self.trials += 1
        self.num_timesteps += trial.steps
        self._horizon = max(self._horizon, trial.steps)
        closing = self._state_cost(trial.end)
        self._failures = self._failures + 1 if trial.failed and closing > opening else 0
        cut = self._failures or len(trial.z) < trial.steps
        starved = cut and len(trial.z) < self._rows / self.trials / 2
        self._setbacks = self._setbacks + 1 if starved else 0
        self._remember(trial, size)
        return trial.failed or not 0 < 0.9 * opening < closing

    def _remember(self, trial: Trial, size: Array) -> None:
        n = len(self._visited)
        cost = form(self._cost, trial.z)
        ratio = cost.sum() / self._horizon / self._typical
        if self.trials > 1:  # one runaway trial must not set the scale
            ratio = np.clip(ratio, 1e-3, 1e3) ** (1 / self.trials)
        self._typical *= float(ratio)

        # A row's variance is about its cost times the noise's, which is either proportional to
        # the effort or constant. The floors keep the quietest rows from taking over, and the last
        # term does the same for a runaway's.
        effort = form(self._cost[n:, n:], trial.z[:, n:])
        probe = np.diag(self._cost)[n:] @ size**2
        proportional = (cost + self._typical / 10) * (effort + probe / 4)
        additive = (cost + self._typical) * (1 + cost / (100 * self._typical))
        weights = 1 / np.array([proportional, additive])
        self._moments += moments(trial.z, trial.following, weights, self._rows)
        self._visited += trial.z[:, :n].T @ trial.z[:, :n] / self._typical
        self._rows += len(cost)

    @property
    def _informed(self) -> bool:
        """Whether there are two rows for each unknown, so that standard errors mean something."""
        return self._rows >= 2 * self._moments.shape[2]

    def _vouch(self, growth: Array, stuck: bool) -> bool:
        """Whether the data show that the first gain stabilises. Raise if they show the opposite."""
        estimate, error = growth[0], np.sqrt(variance(growth))
        if self._informed and estimate + 3 * error < MARGINAL:
            return True
        # No sample proves a growth of exactly 1, so settle for: it does not halve in a trial.
        slow = 0.5 ** (1 / max(self._horizon, 100))
        stuck = stuck and self._share == SHARES[0]  # additive noise would hold any state up
        stalled = stuck or estimate - 4 * error > slow
        if self._failures >= FAILURES:
            evidence = f"{self._failures} trials in a row ended early, further out than they began"
        elif self._informed and stalled and self.trials > 1:
            evidence = (
                f"the state does not decay (mean square × {estimate:.3f} ± {error:.3f} a step)"
            )
        else:
            return False
        raise ValueError(
            f"the initial gain does not stabilise this env: {evidence}. "
            "Pass an initial_gain K for which u = -Kx does"
        )

    def _improve(self, lookahead: Lookahead, growth: Array) -> bool:
        """Move towards the greedy gain as far as the data can be trusted, if that is stable."""
        self._smoothness = float(min(growth[0] ** 2, 0.95))  # probe at the loop's own pace
        # Optimism: over a short enough horizon, even a doubtful gain has a finite value.
        discount = 1.0 if growth.max() < 1 else 0.95 / growth.max()
        change, curvature = lookahead.improve(self.gain, discount)
        self._curvature = np.diag(curvature)
        # The change and its standard error, both as costs over the states seen.
        signal = form(self._visited, change[0]) @ self._curvature
        noise = (FOLDS - 1) * form(self._visited, change[1:] - change[0]).mean(0) @ self._curvature
        trust = signal / (signal + noise) if signal > 0 else 0.0
        for shrink in (1, 2, 4, 8):
            gain = self.gain + trust / shrink * change[0]
            if lookahead.growth(gain).max() < 1:
                self.gain = gain
                return True
        return False

    def _state_cost(self, x: Array) -> float:
        return float(form(self._cost[: len(x), : len(x)], x))


def _default_gain(env: gym.Env, dt: float, shape: tuple[int, int]) -> Array:
    """A stiff arm, the same in every field; softer if commands are held long. Else no feedback."""
    if not str(attribute(env, "task_name")).startswith("ArmReach") or shape != (2, 6):
        return np.zeros(shape)
    per_axis = (1000, 80, 1) if dt <= 0.025 else (800, 45, 1.4)
    return np.hstack([weight * np.eye(2) for weight in per_axis])
