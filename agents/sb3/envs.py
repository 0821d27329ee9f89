"""The envs as stable-baselines3 sees them: in units near 1, and reset only on request."""

from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from agents.base import Agent, Array, attribute


class Units(NamedTuple):
    """What the networks' values are in SI, whatever units the env uses."""

    observation: Array
    command_centre: Array
    command_range: Array
    reward: float
    # Once the safety zone has turned the field off, the same state moves and costs otherwise.
    sees_field_off: bool
    # asinh keeps the detail near the target, and stops far states from saturating a network.
    compress: bool

    @classmethod
    def restore(cls, values: list[Any]) -> Self:
        return cls._make(np.array(value) if isinstance(value, list) else value for value in values)

    def features(self, observed: Array, field_off: ArrayLike = False) -> NDArray[np.float32]:
        size = len(self.observation)
        features = np.empty((*observed.shape[:-1], size + self.sees_field_off), np.float32)
        scaled = observed / self.observation
        features[..., :size] = np.arcsinh(scaled) if self.compress else scaled
        features[..., size:] = np.asarray(field_off)[..., None]
        return features

    def command(self, output: NDArray[Any]) -> Array:
        return self.command_centre + self.command_range * output


class Scaled(VecEnvWrapper):
    """An env in the agent's units, turned into the networks'."""

    def __init__(self, venv: VecEnv, agent: Agent, units: Units) -> None:
        observations = gym.spaces.Box(-np.inf, np.inf, units.features(units.observation).shape)
        super().__init__(venv, observations, gym.spaces.Box(-1, 1, units.command_range.shape))
        self._agent, self._units = agent, units

    def reset(self) -> NDArray[np.float32]:
        return self._features(self.venv.reset())

    def step_async(self, actions: NDArray[Any]) -> None:
        self.venv.step_async(self._agent.to_action(self._units.command(actions)))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        off = np.array([info.get("field_off", False) for info in infos])
        for i in dones.nonzero()[0]:
            last = infos[i]["terminal_observation"]
            infos[i]["terminal_observation"] = self._features(last, off[i])
        features = self._features(observations, off & ~dones)
        return features, rewards / self._units.reward, dones, infos

    def _features(self, observation: Any, field_off: ArrayLike = False) -> NDArray[np.float32]:
        return self._units.features(self._agent.to_si(observation), field_off)


def check_batch(batch: VecEnv, env: gym.Env, n_envs: int) -> None:
    """Refuse a batch on which the agent would learn another task, or in other units."""
    if not isinstance(batch, VecEnv):
        raise TypeError(f"make_batch must return a stable-baselines3 VecEnv, not {batch!r}")
    wanted = {name: attribute(env, name) for name in ("task_name", "dt", "max_command", "task")}
    wanted |= {"observation_space": env.observation_space, "action_space": env.action_space}
    for name, value in (wanted | {"num_envs": n_envs}).items():
        if value is not None and (found := getattr(batch, name, value)) != value:
            raise ValueError(
                f"make_batch gave {name} {found}, not {value}: give it the env's id and keywords"
            )


class OneTrial(DummyVecEnv):
    """One env that waits when its trial ends: an autoreset would use up a scheduled trial."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__([lambda: env])
        self.ended = True
        self.steps_left = np.inf  # the trial is truncated when these run out

    def reset(self) -> Any:
        self.ended = False
        return super().reset()

    def step_wait(self) -> VecEnvStepReturn:
        observation, reward, terminated, truncated, info = self.envs[0].step(self.actions[0])
        self.steps_left -= 1
        self.ended = bool(terminated or truncated or self.steps_left <= 0)
        if self.ended:
            info = info | {"terminal_observation": observation}
            info["TimeLimit.truncated"] = not terminated
        rewards, dones = np.array([reward], np.float32), np.array([self.ended])
        return observation[None], rewards, dones, [info]
