"""Optimistic least-squares policy iteration (Pang, Cui & Jiang 2022), one trial at a time.

Each trial explores around the gain K, adds its steps to a least-squares problem of fixed size, and
takes one guarded step of policy iteration. The plant's matrices are never estimated. Trials from
another system are kept apart, until enough of them agree that the world has changed.
"""

from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.base import Agent, Array, attribute
from agents.checks import count
from agents.olspi import contexts, first_gain
from agents.olspi.ensemble import iterate
from agents.olspi.exploration import Trial, explore, weights
from agents.olspi.lookahead import Lookahead
from agents.policy_iteration import Iteration
from agents.quadratic import form
from agents.regulator import matrix, step_cost

# Exploration's share of the cost, for each weighting of the rows. Noise proportional to the command
# leaves a quiet probe as informative as a loud one, but a probe must stand out from additive noise.
SHARES = (0.05, 0.5)
SETTLED = 0.005  # the estimated regret below which the quiet probe fades, and lets trials show
FAINTEST = 0.25  # what is left of its size in the end
RECENT = 15  # about how many trials set the scale of the cost
PATIENCE = 12  # trials after which a first gain that is still in doubt is improved anyway
SETBACKS = 3  # trials in a row cut short, after which a learnt gain is pulled back
HOLD = 0.02  # the weight, after a change, of the states that were visited before it
FAILURES = 5  # trials in a row that condemn a first gain


class OLSPI(Agent):
    """Learns the gain K of u = -Kx that minimises ∫ xᵀQx + uᵀRu dt, without a model.

    Args:
        env: A linear env whose observation is its state.
        initial_gain: A gain that stabilises, in SI. By default a stiff arm on ArmReach, else zero.
        estimator: "trial" updates the gain after every trial. "ensemble" is the paper's
            Algorithm 3, which updates it after a batch of trials.
        Q, R, dt: The cost weights and the time step; by default the env's.
        seed: Seeds the exploration and the env's first reset.

    Attributes:
        gain: K, in SI.
        changes: The trials, counted from 1, after which it decided that the world had changed.
        evaluation: P̂ and Ĝ of the latest ensemble.
    """

    evaluation: Iteration | None = None

    stored = (
        *("gain", "initial_gain", "estimator", "trials", "changes", "_cost", "_contexts"),
        *("_misses", "_horizon", "_failures", "_setbacks", "_typical", "_share", "_curvature"),
        *("_smoothness", "_doubt", "_rows", "_unproven", "_dt", "_anchor", "_hold"),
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
        if estimator not in ("trial", "ensemble"):
            raise ValueError(f"estimator must be 'trial' or 'ensemble', not {estimator!r}")
        given: dict[str, Any] = {"Q": Q, "R": R, "dt": dt}
        problem = {name: attribute(env, name) if v is None else v for name, v in given.items()}
        if missing := [name for name, value in problem.items() if value is None]:
            raise ValueError(f"the env does not publish {', '.join(missing)}: pass to OLSPI")
        n, m = len(self.observation_scale), len(self.action_scale)
        self._cost = step_cost(**problem, states=n, commands=m)
        self._dt = float(problem["dt"])
        if initial_gain is None:
            initial_gain = first_gain.default_gain(env, problem["dt"], (m, n))

        self.estimator = estimator
        self.initial_gain = matrix("initial_gain", initial_gain, (m, n))
        self.gain = self.initial_gain.copy()
        self._anchor, self._hold = self.gain, np.zeros((n, n))
        self.trials = 0
        self.changes: list[int] = []
        self._contexts: contexts.Contexts = np.empty(0)
        self._rows = self._misses = self._horizon = self._failures = self._setbacks = 0
        self._unproven = True  # the first gain has yet to be left
        self._typical = 1.0  # a step's cost, as a geometric mean over trials
        self._share = SHARES[0]
        self._curvature = np.diag(self._cost)[n:]  # the cost of a unit error in each command
        self._smoothness = 0.7
        self._doubt = 1.0  # the share of the cost that a better gain might save

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        return -observed @ self.gain.T

    def linear_law(self) -> tuple[Array, Array]:
        return self.gain[None], np.zeros((1, len(self.gain)))

    def learn(self, trials: int = 30, **settings: Any) -> Self:
        """Run `trials` more trials, or ensembles with these `settings`, improving after each."""
        if settings and self.estimator != "ensemble":
            raise TypeError(f'{", ".join(settings)}: only estimator="ensemble" takes settings')
        for _ in range(count("trials", trials)):
            if self.estimator == "ensemble":
                self._iterate(settings)
                continue
            self._unproven &= np.array_equal(self.gain, self.initial_gain)
            # Exploration can hide whether a weak gain gets anywhere, so try it once without.
            quiet = self._unproven and self.trials == FAILURES and self._share == SHARES[0]
            trial, size, moved = self._practise(quiet)
            if self._unproven and self._failures >= FAILURES:
                first_gain.refuse(
                    f"{FAILURES} trials in a row ended early, further out than they began"
                )
            if self._remember(trial, size):
                self._update(stuck=quiet and not moved)
        return self

    def _iterate(self, settings: dict[str, Any]) -> None:
        n, rate = self.gain.shape[1], self._cost / self._dt
        self.evaluation = iterate(self, self.gain, rate[:n, :n], rate[n:, n:], self._dt, **settings)
        self.gain = self.evaluation.gain
        self.trials += 1

    def _practise(self, quiet: bool) -> tuple[Trial, Array, bool]:
        """A trial, the size of its probe, and False if it ran its course to no avail."""
        start = self.to_si(self._begin_trial())
        opening = self._state_cost(start)
        if not self.trials and opening > 0:
            self._typical = opening / 5  # a guess for one trial: the cost decays from there
        size = self._probe_size()
        trial = explore(self, start, self.gain, 0 * size if quiet else size, self._smoothness)

        self.trials += 1
        self.num_timesteps += trial.steps
        self._horizon = max(self._horizon, trial.steps)
        closing = self._state_cost(trial.end)
        self._failures = self._failures + 1 if trial.failed and closing > opening else 0
        cut = self._failures or len(trial.z) < trial.steps
        starved = cut and len(trial.z) < self._rows / self.trials / 2
        self._setbacks = self._setbacks + 1 if starved else 0
        self._rows += len(trial.z)
        return trial, size, trial.failed or not 0 < 0.9 * opening < closing

    def _probe_size(self) -> Array:
        size = np.sqrt(self._share * self._typical / len(self.gain) / self._curvature)
        space = self.action_space
        size = np.minimum(size, self.action_scale * (space.high / 8 - space.low / 8))
        if self._share == SHARES[0]:
            size *= np.clip(np.sqrt(self._doubt / SETTLED), FAINTEST, 1)
        # Exploring may be what cuts trials short.
        return size / 2 ** min(max(self._setbacks, self._failures), SETBACKS)

    def _remember(self, trial: Trial, size: Array) -> bool:
        """Add the trial to its context. True if there is now more to learn the gain from."""
        ratio = form(self._cost, trial.z).sum() / self._horizon / self._typical
        if self.trials > 1:  # one runaway trial must not set the scale
            ratio = np.clip(ratio, 1e-3, 1e3) ** (1 / min(self.trials, RECENT))
        self._typical *= float(ratio)
        weighted = weights(trial.z, self._cost, self._typical, size)
        summary = contexts.summarise(
            trial.z, trial.following, weighted, self._typical, self.num_timesteps - trial.steps
        )
        self._contexts, fits = contexts.assign(self._contexts, summary)
        self._misses = 0 if fits else self._misses + 1
        if fits or not (rival := contexts.challenger(self._contexts, self._misses)):
            return fits
        if self._contexts[0]["trials"] >= contexts.AGREEMENT or self.changes:
            self.changes.append(self.trials)
            before = self._contexts[0]
            self._anchor, self._hold = self.gain, before["visited"] / before["rows"]
        self._contexts, self._misses = contexts.adopt(self._contexts, rival), 0
        return True

    def _update(self, stuck: bool) -> None:
        """One guarded step of policy iteration, on the data of the present context."""
        present = self._contexts[0]
        lookahead = Lookahead(present["moments"], self._cost, self.gain.shape[1])
        self._share = SHARES[lookahead.weighting]
        growth, self._doubt = lookahead.growth(self.gain), 1.0
        # With two rows for each unknown, standard errors mean something.
        informed = present["rows"] >= 2 * lookahead.unknowns
        if self._unproven and not (informed and first_gain.is_proven(growth)):
            if informed and present["trials"] > 1:
                # Additive noise would hold any state up.
                first_gain.check_decay(growth, self._horizon, stuck and self._share == SHARES[0])
            if informed and self.trials >= PATIENCE:
                self._improve(lookahead, growth)
        elif self._setbacks >= SETBACKS and not self._unproven:
            # Trials that are cut short bring too few data to correct the step that cut them.
            self.gain = (self.gain + self.initial_gain) / 2
        elif not (informed and self._improve(lookahead, growth)) and growth.max() >= 1:
            # New data cast doubt on an earlier step, and offer no way forward.
            self.gain = (self.gain + self.initial_gain) / 2

    def _improve(self, lookahead: Lookahead, growth: Array) -> bool:
        self._smoothness = float(min(growth[0] ** 2, 0.95))  # probe at the loop's own pace
        present = self._contexts[0]
        hold = HOLD * present["rows"] * self._hold
        gain, self._curvature, at_stake = lookahead.step(
            self.gain, growth, present["visited"], self._anchor, hold
        )
        if gain is None:
            return False
        self.gain, self._doubt = gain, float(at_stake / present["rows"])
        return True

    def _state_cost(self, x: Array) -> float:
        return float(form(self._cost[: len(x), : len(x)], x))
