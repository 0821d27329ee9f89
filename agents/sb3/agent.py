"""Stable-baselines3's algorithms behind the common interface, with tuned settings."""

import json
from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.base import Agent, Array, attribute
from agents.checks import count

try:
    from stable_baselines3.common.vec_env import VecEnv
except ModuleNotFoundError:
    raise ImportError(
        'stable-baselines3 is not installed: in the motor-envs folder, run pip install ".[sb3]"'
    ) from None

from agents.sb3 import setup
from agents.sb3.envs import OneTrial, Scaled, Units, check_batch
from agents.sb3.state import Private
from agents.sb3.training import MAX_STEPS, Pace, Trainer, trainer

MakeBatch = Callable[[int], VecEnv]
PROGRESS_EVERY = 500  # steps, at least


class SB3(Agent):
    """The algorithm of this name. `settings` override those of settings.toml: see docs/sb3.md.

    `make_batch(n_envs)` gives a VecEnv of the same task, on which `learn(steps=...)` is faster.
    """

    needs_si = False
    only: ClassVar[str | None] = None

    def __init__(
        self,
        env: gym.Env,
        algorithm: str = "PPO",
        seed: int | None = None,
        make_batch: MakeBatch | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(env, seed)
        self.algorithm = setup.algorithm_name(algorithm)
        tuned = setup.tuned(self.algorithm, attribute(env, "task_name"))
        usual = env.observation_space in attribute(env, "own_spaces", ())
        if (
            not usual
            or np.shape(tuned.get("typical_observation", ())) != env.observation_space.shape
        ):
            tuned.pop("typical_observation", None)  # it was tuned for other observations
        self.settings = tuned | settings
        rest = dict(self.settings)
        self._pace, self._units = setup.take_pace(rest), setup.take_units(self, rest)
        self._prepare(make_batch)
        with self._random:
            single = Scaled(OneTrial(env), self, self._units)
            self.model = setup.build(self.algorithm, single, self._pace.n_envs, rest)

    @property
    def default_steps(self) -> int:
        """The budget that the settings were tuned for, and over which the learning rate decays."""
        return self._pace.default_steps

    def learn(
        self,
        trials: int | None = None,
        *,
        steps: int | None = None,
        on_progress: Callable[[Self], Any] | None = None,
    ) -> Self:
        """Run whole `trials` on the env, or take `steps` (by default `default_steps`)."""
        if trials is not None and steps is not None:
            raise ValueError("give trials or steps, not both")
        if trials is not None:
            run = self._on_env(count("trials", trials), MAX_STEPS)
        else:
            steps = count("steps", self.default_steps if steps is None else steps, MAX_STEPS)
            make_batch = self._make_batch
            run = self._on_batch(make_batch, steps) if make_batch else self._on_env(steps, steps)
        finished = False
        while not finished:
            due = self.num_timesteps + PROGRESS_EVERY
            with self._random:
                try:
                    finished = all(self.model.num_timesteps < due for _ in run)
                finally:
                    taken = self.model.num_timesteps - self.num_timesteps
                    self.num_timesteps += taken
            if on_progress and taken:
                on_progress(self)
        return self

    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        with self._predict_random:
            output, _ = self.model.predict(self._units.features(observed), deterministic=True)
        return self._units.command(output)

    def predict(
        self,
        observation: ArrayLike,
        state: tuple[NDArray[np.int64]] | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[NDArray[Any], tuple[NDArray[np.int64]]]:
        """The action for one observation or a batch; explores unless `deterministic`."""
        action, state = super().predict(observation, state, episode_start)
        if not deterministic:
            features = self._units.features(self.to_si(np.asarray(observation)))
            with self._predict_random:
                output, _ = self.model.predict(features, deterministic=False)
                if noise := self.model.action_noise:
                    drawn = [noise() for _ in np.atleast_2d(output)]
                    output = np.clip(output + np.reshape(drawn, output.shape), -1, 1)
            action = self.to_action(self._units.command(output))
        return action, state

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self._prepare(self._make_batch)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the networks and optimisers in stable-baselines3's format, without the buffers."""
        header = {name: getattr(self, name) for name in ("algorithm", "_task", "_pace", "_units")}
        header |= {name: getattr(self, name) for name in ("observation_scale", "action_scale")}
        space = self.action_space
        header |= {"bounds": [space.low, space.high], "dtype": str(space.dtype)}
        header["settings"] = json.loads(json.dumps(self.settings, default=repr))
        header["rng"] = self.rng.bit_generator.state
        setup.write(path, self.model, header, overwrite)

    @classmethod
    def load(
        cls,
        path: str | PathLike[str],
        env: gym.Env | None = None,
        make_batch: MakeBatch | None = None,
    ) -> Self:
        """A saved agent. Stable-baselines3 unpickles the file, so load only those you trust."""
        with Private(np.random.default_rng(0)):  # the networks are first built at random
            model, header = setup.read(path)
        if cls.only not in (None, header["algorithm"]):
            raise ValueError(f"{path} holds a {header['algorithm']} agent, not {cls.only}")
        agent = cls.__new__(cls)
        agent.model, agent.num_timesteps = model, model.num_timesteps
        agent.algorithm, agent.settings = header["algorithm"], header["settings"]
        agent._task, agent._env = header["_task"], None
        agent._pace, agent._units = Pace(*header["_pace"]), Units.restore(header["_units"])
        agent.observation_scale = np.array(header["observation_scale"])
        agent.action_scale = np.array(header["action_scale"])
        low, high = np.array(header["bounds"], header["dtype"])
        agent.action_space = gym.spaces.Box(low, high, dtype=low.dtype)
        agent.rng = np.random.default_rng()
        agent.rng.bit_generator.state = header["rng"]
        if env is not None:
            agent.check_env(env)
            agent._attach(env)
        agent._prepare(make_batch)
        return agent

    def _prepare(self, make_batch: MakeBatch | None) -> None:
        if not (make_batch is None or callable(make_batch)):
            raise TypeError(f"make_batch must be a function of n_envs, not {make_batch!r}")
        self._make_batch = make_batch
        self._single: Trainer | None = None
        self._batch: Trainer | None = None
        self._random, self._predict_random = Private(self.rng), Private(self.rng)

    def _trainer(self, venv: VecEnv) -> Trainer:
        venv.seed(int(self.rng.integers(2**62)))
        self.model.action_space.seed(int(self.rng.integers(2**62)))  # draws the warm-up's actions
        return trainer(self.model, Scaled(venv, self, self._units), self._pace)

    def _on_env(self, trials: int, steps: int) -> Iterator[None]:
        """Pauses only between trials, so that the caller is free to use the env."""
        self._single = single = self._single or self._trainer(OneTrial(self.env))
        trial: Any = single.env.unwrapped
        trial.steps_left = steps
        for _ in range(trials):
            single.reset()
            while not trial.ended:
                single.advance(1)
            yield
            if trial.steps_left == 0:
                return

    def _on_batch(self, make_batch: MakeBatch, steps: int) -> Iterator[None]:
        if self._batch is None:
            venv = make_batch(self._pace.n_envs)
            check_batch(venv, self.env, self._pace.n_envs)
            self._batch = self._trainer(venv)
            self._batch.reset()
        size = self._pace.n_envs
        end = self.model.num_timesteps + (max(steps, size) if steps else 0)
        while left := (end - self.model.num_timesteps) // size:
            self._batch.advance(left)
            yield


class _Named(SB3):
    def __init__(
        self,
        env: gym.Env,
        seed: int | None = None,
        make_batch: MakeBatch | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(env, str(self.only), seed, make_batch, **settings)


class PPO(_Named):
    only = "PPO"


class SAC(_Named):
    only = "SAC"


class TD3(_Named):
    only = "TD3"
