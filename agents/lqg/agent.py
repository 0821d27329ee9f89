"""Optimal feedback control (Todorov 2005) with an internal model of the field, learnt by trial."""

from dataclasses import asdict
from os import PathLike
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.base import Agent, Array, attribute, model_of
from agents.checks import count
from agents.lqg import field as lqg_field
from agents.lqg import plan as lqg_plan
from agents.lqg import settings as lqg_settings
from agents.lqg.body import ARM, SIZE, Body, at_rest
from agents.lqg.field import SECTORS, TURN, sector_of
from agents.lqg.loop import Memory, respond
from agents.lqg.plan import Plan

# Planning stops when a round changes the cost by less than this share.
ACCURACY, ACCURACY_BETWEEN_TRIALS = 1e-9, 1e-2
_BODY = tuple(f"_body_{name}" for name in Body._fields)


class LQG(Agent):
    """Knows its arm, and learns the field from its own sensory prediction errors.

    By default it is the human-like model, and with `optimal` the best controller for the env's
    cost and senses. Other keywords change single `agents.lqg.settings.Settings`.
    """

    stored = ("settings", "fields", "trials", "_noise_seed", "_predictions", *_BODY)

    def __init__(
        self, env: gym.Env, seed: int | None = None, optimal: bool = False, **settings: Any
    ) -> None:
        super().__init__(env, seed)
        self.settings = asdict(lqg_settings.chosen(optimal, settings))
        self._plans: dict[int, tuple[bytes, Plan]] = {}
        self._know_arm()
        if not self._body.own_senses and (both := settings.keys() & {"delay", "sensor_noise"}):
            raise ValueError(f"this env has senses of its own, so give it {min(both)}, not LQG")
        self.fields = np.zeros((SECTORS, 2, 5))  # as it believes them, by direction
        self.trials = 0
        self._restart_noise()

    def learn(self, trials: int = 30) -> Self:
        """Run `trials` more trials, and revise the field after each."""
        settings = lqg_settings.Settings(**self.settings)
        for _ in range(count("trials", trials)):
            self.fields = lqg_field.revised(self.fields, *self._practise(), settings)
            self.trials += 1
        return self

    def predict(
        self,
        observation: ArrayLike,
        state: Any = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[NDArray[Any], Any]:
        """The action, and the estimator as the state. Without that, each call starts a reach."""
        observation = np.asarray(observation)
        size = len(np.atleast_2d(observation))
        memory = self._blank(size)
        if state is not None:
            if [np.shape(part) for part in state] != [part.shape for part in memory]:
                raise ValueError(f"the state is not this agent's for a batch of {size}")
            for own, given in zip(memory, state, strict=True):
                own[:] = given
        self._memory = memory  # for `command` to update
        action, _ = super().predict(observation, (memory.step,), episode_start)
        return action, memory

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        # A stream apart from `rng`, so that evaluating the agent never changes what it learns.
        noise = np.random.default_rng([self._noise_seed, self._predictions])
        self._predictions += 1
        memory, commands = self._memory, np.zeros((len(observed), 2))
        memory.step[:] = step
        memory.sector[step == 0] = sector_of(self._starts(observed[step == 0]))
        blur = self._blur(noise, len(observed))
        for sector in np.flatnonzero(np.bincount(memory.sector)).tolist():
            lanes = np.flatnonzero(memory.sector == sector)
            respond(observed, blur, *self._loop(self._plan(sector)), lanes, commands, *memory)
        return commands

    @property
    def field(self) -> Array:
        """[stiffness | viscosity | bias], as it believes them for the env's own direction."""
        return self.fields[sector_of(self._body.start)]

    @property
    def expected_cost(self) -> float:
        """Of a trial, in the cost that it minimises, if the field is what it believes."""
        return self._plan().cost

    @property
    def gains(self) -> Array:
        """The feedback gain on the estimated state at each step, in SI."""
        return self._plan().L[..., ARM].copy()

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self._restart_noise()

    @classmethod
    def load(cls, path: str | PathLike[str], env: gym.Env | None = None) -> Self:
        """A saved agent. Given an env, it takes that env's arm and senses, and keeps its field."""
        agent = super().load(path, env)
        agent._plans = {}
        if env is not None:
            agent._know_arm()
        return agent

    def _know_arm(self) -> None:
        if attribute(self.env, "task_name", "ArmReach") != "ArmReach":
            raise ValueError(f"LQG is for ArmReach, not for {self._task}")
        body = Body.of(model_of(self.env, field="NF"), lqg_settings.Settings(**self.settings))
        vars(self).update(zip(_BODY, body, strict=True))

    def _restart_noise(self) -> None:
        self._noise_seed, self._predictions = int(self.rng.integers(2**63)), 0

    @property
    def _body(self) -> Body:
        return Body(*(getattr(self, name) for name in _BODY))

    def _starts(self, observed: Array) -> Array:
        """Where each reach begins: as seen, or without a sense of position, at the env's start."""
        body = self._body
        return (
            observed[:, :2] if body.sees_position else np.tile(body.start[:2], (len(observed), 1))
        )

    def _plan(self, sector: int | None = None) -> Plan:
        """For any reach in a sector, by default the env's own, in the field believed there."""
        body = self._body
        own = int(sector_of(body.start))
        sector = own if sector is None else sector
        field = self.fields[sector]
        if sector not in self._plans or self._plans[sector][0] != field.tobytes():
            start = complex(*body.start[:2]) * np.exp(1j * np.radians((sector - own) * TURN))
            made = lqg_plan.plan(body, field, at_rest(np.array([start.real, start.imag])), ACCURACY)
            self._plans[sector] = field.tobytes(), made
        return self._plans[sector][1]

    def _practise(self) -> tuple[int, Array]:
        """One trial: its sector, and how far the field was from the one believed there."""
        env, body = self.env, self._body
        observed = self.to_si(self._begin_trial())[None]
        start = at_rest(self._starts(observed)[0])
        sector = int(sector_of(start))
        plan = lqg_plan.plan(body, self.fields[sector], start, ACCURACY_BETWEEN_TRIALS)
        memory, command = self._blank(1), np.zeros((1, 2))
        loop = *self._loop(plan), np.arange(1), command, *memory
        estimates, surprises, felt = [], [], body.delay + 1
        for blur in self._blur(self.rng, len(plan.L))[:, None]:
            respond(observed, blur, *loop)
            estimates.append(memory.estimate.copy())
            surprises.append(memory.surprise.copy())
            observation, _, terminated, truncated, info = env.step(self.to_action(command[0]))
            self.num_timesteps += 1
            felt += not info.get("field_off")  # later steps say nothing of the field
            if terminated or truncated:
                record = np.concatenate(estimates[:felt]), np.concatenate(surprises[:felt])
                return sector, lqg_field.field_error(body, plan, *record)
            observed = self.to_si(observation)[None]
        raise ValueError(f"this LQG plans for {len(plan.L)} steps, but the trial is longer")

    def _loop(self, plan: Plan) -> tuple[Any, ...]:
        """The arguments of `respond` that a trial does not change."""
        body, space = self._body, self.action_space
        limits = np.array([space.low, space.high]) * self.action_scale
        return plan.problem.A, plan.problem.B, plan.L, plan.K, body.components, body.start, limits

    def _blur(self, rng: np.random.Generator, rows: int) -> Array:
        body = self._body
        shape = (rows, len(body.noise))
        return rng.standard_normal(shape) * body.noise if body.own_senses else np.zeros(shape)

    def _blank(self, size: int) -> Memory:
        body = self._body
        sensed, held = len(body.components), body.delay if body.own_senses else 0
        shapes = (SIZE,), (sensed,), (body.delay + 1, 2), (held + 1, sensed)
        return Memory(*np.zeros((2, size), np.int64), *(np.zeros((size, *each)) for each in shapes))
