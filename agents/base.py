"""What the agents share: stable-baselines3's habits, SI units inside, and saving."""

import copy
from abc import ABC, abstractmethod
from os import PathLike
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from agents import storage
from agents.checks import count

Array = NDArray[np.float64]


def attribute(env: gym.Env, name: str, default: Any = None) -> Any:
    """What the env or one of its wrappers publishes under `name`."""
    return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else default


def model_of(env: gym.Env, **options: Any) -> Any:
    """The env's model. Only planners call this."""
    model = attribute(env, "model", lambda **_: None)(**options)
    if model is None:
        raise TypeError(f"a planner needs an env whose model() describes it, and {env} has none")
    return model


class Agent(ABC):
    """A policy in SI units, with the interface of a stable-baselines3 model.

    A subclass gives `command` and `learn`, and names in `stored` the attributes that a save
    holds: arrays, or values that JSON can write.
    """

    stored: ClassVar[tuple[str, ...]]
    needs_si: ClassVar[bool] = True  # or else any observations will do

    def __init__(self, env: gym.Env, seed: int | None = None) -> None:
        _check_single(env)
        self.rng = _generator(seed)
        self.num_timesteps = 0
        self._attach(env)

    @abstractmethod
    def command(self, observed: Array, step: NDArray[np.int64]) -> Array:
        """The commands for a batch of observations, each `step` steps into its trial; all SI."""

    @abstractmethod
    def learn(self, *args: Any, **kwargs: Any) -> Self:
        """Improve the policy, from where the last call stopped."""

    def predict(
        self,
        observation: ArrayLike,
        state: tuple[NDArray[np.int64]] | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[NDArray[Any], tuple[NDArray[np.int64]]]:
        """The action for one observation or a batch, without exploration.

        The returned state counts steps. Pass it back in, so that a policy that changes over a
        trial knows the time.
        """
        if isinstance(observation, tuple) and isinstance(observation[-1], dict):
            raise ValueError("reset() returns (observation, info): pass only the observation")
        observation = np.asarray(observation)
        size = len(self.observation_scale)
        if observation.ndim not in (1, 2) or observation.shape[-1] != size:
            raise ValueError(
                f"expected observations of shape ({size},) or (n, {size}), not {observation.shape}"
            )
        if not np.isfinite(observation).all():
            raise ValueError("the observation holds NaN or infinity")
        observed = self.to_si(np.atleast_2d(observation))
        step = np.zeros(len(observed), np.int64) if state is None else state[0]
        if episode_start is not None:
            step = np.where(episode_start, 0, step)
        action = self.to_action(self.command(observed, step))
        return (action if observation.ndim == 2 else action[0]), (step + 1,)

    def linear_law(self) -> tuple[Array, Array] | None:
        """If the policy is u = offsets[step] - gains[step] x, those two, to run it faster.

        Their first axes have one entry for each step, or one for all.
        """
        return None

    def reseed(self, seed: int | None) -> None:
        """Explore differently from here on, as another copy of a saved agent should."""
        self.rng = _generator(seed)

    def to_si(self, observation: NDArray[Any]) -> Array:
        return observation * self.observation_scale

    def to_action(self, command: Array) -> NDArray[Any]:
        """The env's action for a command in SI, clipped to the action space."""
        space = self.action_space
        action = np.minimum(np.maximum(command / self.action_scale, space.low), space.high)
        return action.astype(space.dtype, copy=False)

    @property
    def env(self) -> gym.Env:
        if self._env is None:
            raise ValueError("this agent was loaded without an env: use load(path, env=env)")
        return self._env

    def on(self, env: gym.Env) -> Self:
        """The same policy and random generator, in another env's units."""
        self.check_env(env)
        twin = copy.copy(self)
        twin._attach(env)
        return twin

    def check_env(self, env: gym.Env) -> None:
        """Refuse an env of another task or time step than the agent was made for."""
        _check_single(env)
        made_for, given = self._task, _describe(env)
        if made_for != given:
            raise ValueError(f"this {type(self).__name__} is for {made_for}, not for {given}")
        if (own := self.observation_scale.shape) != (shape := env.observation_space.shape):
            raise ValueError(f"this {type(self).__name__} observes shape {own}, not {shape}")

    def check_units(self, env: gym.Env) -> None:
        """Refuse an env that would take the agent's observations or actions at another scale."""
        seen, _, acted = self._units_of(env)
        if not (
            np.allclose(seen, self.observation_scale) and np.allclose(acted, self.action_scale)
        ):
            raise ValueError(
                "the agent has other units than this env: give both the same `normalize` and "
                "`max_command`, or use agent.on(env)"
            )

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write all that `predict` and further learning need to the file `path`."""
        values = {name: getattr(self, name) for name in (*_ALWAYS_STORED, *self.stored)}
        values["rng"] = self.rng.bit_generator.state
        values["action_bounds"] = np.array([self.action_space.low, self.action_space.high])
        storage.write(path, type(self).__name__, values, overwrite)

    @classmethod
    def load(cls, path: str | PathLike[str], env: gym.Env | None = None) -> Self:
        """A saved agent. Given an env, it acts in that env's units and can go on learning."""
        names = (*_ALWAYS_STORED, *cls.stored)
        values = storage.read(path, cls.__name__, (*names, "rng", "action_bounds"))
        agent = cls.__new__(cls)
        vars(agent).update({name: values[name] for name in names})
        agent.rng = np.random.default_rng()
        agent.rng.bit_generator.state = values["rng"]
        low, high = values["action_bounds"]
        agent.action_space = Box(low, high, dtype=low.dtype)
        agent._env = None
        if env is not None:
            agent.check_env(env)
            agent._attach(env)
        return agent

    def _begin_trial(self) -> NDArray[Any]:
        """Reset the env. Only an agent's first reset is seeded, as that restarts any schedule."""
        seed = None if self.num_timesteps else int(self.rng.integers(2**63))
        return self.env.reset(seed=seed)[0]

    def _observe_trial(self) -> Array:
        """Run a trial of the policy, and return each observation in SI."""
        seen, ended = [self._begin_trial()], False
        while not ended:
            observation, _, terminated, truncated, _ = self.env.step(self.predict(seen[-1])[0])
            seen.append(observation)
            ended = terminated or truncated
        self.num_timesteps += len(seen) - 1
        return self.to_si(np.array(seen))

    def _attach(self, env: gym.Env) -> None:
        """Take the env's units."""
        observations, actions = env.observation_space, env.action_space
        if not (
            isinstance(observations, Box)
            and isinstance(actions, Box)
            and len(observations.shape) == len(actions.shape) == 1
        ):
            raise TypeError(
                f"{type(self).__name__} needs flat Box spaces, not {observations} and {actions}"
            )
        self.observation_scale, self.action_space, self.action_scale = self._units_of(env)
        self._env: gym.Env | None = env
        self._task = _describe(env)

    def _units_of(self, env: Any) -> tuple[Array, Box, Array]:
        """An env that publishes no units is taken to be in SI already."""
        seen, actions = env.observation_space, env.action_space
        own_seen, own_actions = attribute(env, "own_spaces", (seen, actions))
        scale = attribute(env, "observation_scale", np.ones(seen.shape))
        if not np.array_equal(seen.high, own_seen.high):
            if self.needs_si:
                raise TypeError(
                    f"{type(self).__name__} needs the env's own observations, unwrapped"
                )
            scale = np.ones(seen.shape)
        if (most := attribute(env, "max_command")) is None:
            return scale, actions, np.ones(actions.shape)
        actions = actions if actions.is_bounded() else own_actions  # as under ClipAction
        if (actions.low != -actions.high).any():
            raise TypeError(f"{type(self).__name__} needs actions centred on zero, not {actions}")
        return scale, actions, most / actions.high.astype(float)


_ALWAYS_STORED = ("_task", "observation_scale", "action_scale", "num_timesteps")


def _check_single(env: Any) -> None:
    if not isinstance(env, gym.Env):
        raise TypeError(f"an agent needs one env from gym.make, not {env!r}")


def _generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else count("seed", seed, 2**128))


def _describe(env: gym.Env) -> str:
    shapes = f"spaces of shape {env.observation_space.shape} and {env.action_space.shape}"
    name, dt = attribute(env, "task_name", shapes), attribute(env, "dt")
    return name if dt is None else f"{name} at dt = {dt:g}"
