"""TargetJump by finite-horizon dynamic programming: Simpkins, Liu & Todorov, eq. 13-15."""

import math
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.base import Agent, Array, model_of
from agents.checks import count, number
from agents.mdp import plan as mdp_plan
from agents.mdp.grid import Problem
from agents.mdp.plan import Values

TARGET, TIME = 4, 5  # in the observation

LEARNER_RESOLUTION = 0.6  # a learner plans many times, so its default grid is coarser
RETENTION = 0.97  # of a trial's evidence, with each later trial
PRIOR = 1 / 3  # imagined trials of each jump
REPLAN_AT = 0.08  # how far an estimate may stray from the probability planned for
DOUBT = 0.01  # a learner plans for at least this chance of each jump


class MDP(Agent):
    """A near-optimal policy for TargetJump, from the env's model.

    Args:
        seed: Seeds a learner's first reset. Planning involves no chance.
        jump_probs: None to take the model's; (left, none, right) to be told others; or "learn"
            to estimate them from trials.
        anticipation_price: κ. The plan, not the env, charges κ |lateral command| dt on each step
            until the jump is seen.
        resolution: Multiplies the nodes on each axis of the grid. By default 1, or 0.6 for a
            learner, and less if the trial has too many steps for that.
    """

    # A save holds the problem, not the tables, which are solved again when first needed.
    stored = (
        "planner",
        "anticipation_price",
        "resolution",
        "planned_probs",
        "evidence",
        "_problem",
    )
    _plan: tuple[Values, Values] | None = None

    def __init__(
        self,
        env: gym.Env,
        seed: int | None = None,
        jump_probs: ArrayLike | None = None,
        anticipation_price: float = 0.0,
        resolution: float | None = None,
    ) -> None:
        super().__init__(env, seed)
        self.planner = not (isinstance(jump_probs, str) and jump_probs == "learn")
        told = self.planner and jump_probs is not None
        self.planned_probs = _probabilities(jump_probs) if told else None
        self.anticipation_price = number("anticipation_price", anticipation_price, 0, 1e12)
        if resolution is not None:
            resolution = number("resolution", resolution, mdp_plan.COARSEST, mdp_plan.FINEST)
        self.resolution = resolution
        self.evidence = np.zeros(3)  # fading counts of the jumps seen
        self._problem: Any = None  # a Problem's fields, by name

    @property
    def jump_probs(self) -> Array | None:
        """What the agent believes: (left, none, right)."""
        if self.planner:
            return self.planned_probs
        return (self.evidence + PRIOR) / (self.evidence + PRIOR).sum()

    def learn(self, trials: int = 0) -> Self:
        """Solve the env's model, once. A learner then runs `trials` trials; a planner none."""
        trials = count("trials", trials)
        if self._problem is None:
            self._read_model()
        self._solution()
        for _ in range(0 if self.planner else trials):
            self._count(self._observe_trial()[:, TARGET])
            self._reconsider()
        return self

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        before, after = self._solution()
        problem = after.stage.problem
        step = np.rint(observed[:, TIME] / problem.dt).clip(0, problem.steps).astype(np.int64)
        states = observed[:, :TARGET].astype(float)
        states[:, 0] -= observed[:, TARGET]
        # A jump that shows sooner than the model said is followed at once.
        seen = (step >= problem.seen_step) | (observed[:, TARGET] != 0)
        running = (states[:, 1] < 0) & (step < problem.steps)
        groups, commands = 2 * step + seen, np.zeros((len(observed), 2))
        for group in set(groups[running].tolist()):
            rows = running & (groups == group)
            commands[rows] = (after if group % 2 else before).commands(group // 2, states[rows])
        return commands

    def _read_model(self) -> None:
        model = model_of(self.env)
        problem = Problem.of(model)
        if self.resolution is None:
            self.resolution = mdp_plan.affordable(
                problem, 1.0 if self.planner else LEARNER_RESOLUTION
            )
        if self.planned_probs is None:
            self.planned_probs = (
                np.array(model.jump_probs, float) if self.planner else _rounded(np.ones(3) / 3)
            )
        self._problem = problem._asdict()

    def _solution(self) -> tuple[Values, Values]:
        """The values before the jump is seen, and after."""
        if self._plan is None:
            if self._problem is None or self.planned_probs is None:
                raise ValueError("this MDP has no policy yet: call learn()")
            grid = Problem(**self._problem), self.resolution
            after = mdp_plan.after_jump(*grid)
            probs = tuple(self.planned_probs.tolist())
            self._plan = mdp_plan.before_jump(*grid, probs, self.anticipation_price), after
        return self._plan

    def _count(self, targets: Array) -> None:
        """Weigh in a trial, from the target seen at each step."""
        side, steps = int(np.sign(targets[-1])), len(targets) - 1
        if side or steps >= self._problem["seen_step"]:  # or the trial ended too soon to tell
            self.evidence = RETENTION * self.evidence + np.eye(3)[side + 1]

    def _reconsider(self) -> None:
        estimate: Any = self.jump_probs
        if abs(estimate - self.planned_probs).max() > REPLAN_AT:
            self.planned_probs, self._plan = _rounded(estimate), None


def _rounded(probs: Array) -> Array:
    """Probabilities to the nearest tenth, so that plans recur and are found in the cache."""
    left, _, right = np.rint(10 * probs)
    tenths = np.array([left, max(10 - left - right, 0), right])
    return DOUBT + (1 - 3 * DOUBT) * tenths / tenths.sum()


def _probabilities(given: Any) -> Array:
    wanted = 'jump_probs must be None, "learn", or three probabilities that sum to 1'
    try:
        probs = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}, not {given!r}") from error
    if probs.shape != (3,) or probs.min() < 0 or not math.isclose(probs.sum(), 1, abs_tol=1e-6):
        raise ValueError(f"{wanted}, not {given!r}")
    return probs
