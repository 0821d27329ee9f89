"""The envs as stable-baselines3 sees them: in units near 1, and reset only on request."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from agents.base import Agent, Array


class Units(NamedTuple):
    """What the networks' values are in SI, whatever units the env uses."""

    observation: Array
    command_centre: Array
    command_range: Array
    reward: float

    def features(self, observed: Array) -> NDArray[np.float32]:
        return (observed / self.observation).astype(np.float32)

    def command(self, output: NDArray[Any]) -> Array:
        return self.command_centre + self.command_range * output


class Scaled(VecEnvWrapper):
    """An env in the agent's units, turned into the networks'."""

    def __init__(self, venv: VecEnv, agent: Agent, units: Units) -> None:
        observations = gym.spaces.Box(-np.inf, np.inf, units.observation.shape)
        super().__init__(venv, observations, gym.spaces.Box(-1, 1, units.command_range.shape))
        self._agent, self._units = agent, units

    def reset(self) -> NDArray[np.float32]:
        return self._features(self.venv.reset())

    def step_async(self, actions: NDArray[Any]) -> None:
        self.venv.step_async(self._agent.to_action(self._units.command(actions)))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for i in dones.nonzero()[0]:
            infos[i]["terminal_observation"] = self._features(infos[i]["terminal_observation"])
        return self._features(observations), rewards / self._units.reward, dones, infos

    def _features(self, observation: Any) -> NDArray[np.float32]:
        return self._units.features(self._agent.to_si(observation))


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
        observation, reward, terminated, truncated, _ = self.envs[0].step(self.actions[0])
        self.steps_left -= 1
        self.ended = bool(terminated or truncated or self.steps_left <= 0)
        info = {"terminal_observation": observation, "TimeLimit.truncated": not terminated}
        rewards, dones = np.array([reward], np.float32), np.array([self.ended])
        return observation[None], rewards, dones, [info if self.ended else {}]
