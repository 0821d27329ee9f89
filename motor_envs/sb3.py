"""The simulator as a stable-baselines3 VecEnv, since SB3 takes no Gymnasium VectorEnv."""

import time
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from motor_envs.extras import needs
from motor_envs.interfaces.face import Face
from motor_envs.interfaces.registration import find_id
from motor_envs.simulator.layout import COMMANDS, Flags
from motor_envs.simulator.requests import Variants
from motor_envs.tasks.task import Task

with needs("sb3"):
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices


def make_vec_env(id: str, n_envs: int = 1, seed: int | None = None, **keywords: Any) -> VecEnv:
    """`n_envs` of the env `id` in one compiled batch, with the env's keywords."""
    env = MotorVecEnv(n_envs, **(gym.spec(find_id(id)).kwargs | keywords))
    if seed is not None:
        env.seed(seed)
    return env


class MotorVecEnv(Face, VecEnv):
    """Resets on the step that ends a trial, and reports episodes as SB3's Monitor does."""

    def __init__(
        self,
        n_envs: int,
        task: type[Task] | str,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        Face.__init__(self, task, keywords, n_envs, render_mode, max_episode_steps)
        VecEnv.__init__(self, self.simulator.size, *self._spaces())
        self.metadata = self._metadata()
        self._returns = np.zeros(self.num_envs)
        self._began = np.zeros(self.num_envs, np.int64)
        self._clock = 0
        self._created = time.time()

    def reset(self) -> NDArray[Any]:
        seeds, options = self._seeds, self._options
        self._reset_seeds()
        self._reset_options()
        if len(options) != self.num_envs:
            raise ValueError(f"set_options needs one dict, or one for each of {self.num_envs} envs")
        if not any(options) or all(
            own is options[0] for own in options
        ):  # one dict, which may hold lists
            variants = Variants.parse(self.task, options[0], self.num_envs)
        else:
            variants = Variants(
                list(map(self.task.with_options, options)), np.arange(self.num_envs)
            )
        self._reset(self._everyone(), seeds, variants)
        self._returns[:], self._began[:] = 0, self._clock
        return self.simulator.results.observation.copy()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[NDArray[Any], NDArray[np.float32], Flags, list[dict[str, Any]]]:
        if not self._started:
            raise ResetNeeded("call reset() before step()")
        endings = self.simulator.step(self._actions, (self.num_envs, COMMANDS))
        out = self.simulator.results
        self._returns += out.reward
        self._clock += 1
        infos: list[dict[str, Any]] = (
            [{"TimeLimit.truncated": False, "field_off": off} for off in out.field_off.tolist()]
            if self.task.switches_field
            else [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        )
        dones = out.ended.copy()
        if endings:
            self._report_episodes(dones, infos)
            self.simulator.restart(dones)
        return out.observation.copy(), out.reward.astype(np.float32), dones, infos

    def _report_episodes(self, dones: Flags, infos: list[dict[str, Any]]) -> None:
        out, seconds = self.simulator.results, round(time.time() - self._created, 6)
        for i in dones.nonzero()[0].tolist():
            info, length = infos[i], self._clock - self._began.item(i)
            info["TimeLimit.truncated"] = not out.terminated.item(i)
            info["terminal_observation"] = out.observation[i].copy()
            info["is_success"], info["cost"] = out.success.item(i), out.cost.item(i)
            info["episode"] = {"r": self._returns.item(i), "l": length, "t": seconds}
            self._returns[i], self._began[i] = 0, self._clock

    def close(self) -> None:
        self._close_viewer()

    def get_images(self) -> list[Any]:
        return self._frames() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(
            f"cannot set {attr_name}: pass keywords to make_vec_env, or options to set_options"
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """The sub-envs are not objects, so only `model` and `render` can be called for each."""
        if method_name not in ("model", "render"):
            raise AttributeError(f"the sub-envs of a native batch have no method {method_name}")
        each = self.get_images() if method_name == "render" else [self.model()] * self.num_envs
        return [each[i] for i in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """SB3 asks about Monitor to learn whether `info["episode"]` is there."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
