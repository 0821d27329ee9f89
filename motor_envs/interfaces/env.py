"""The env that `gym.make` returns: a batch of one."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from motor_envs.interfaces.face import Face
from motor_envs.interfaces.view.viewer import MODES
from motor_envs.physics import checks
from motor_envs.simulator.layout import COMMANDS
from motor_envs.simulator.requests import Variants
from motor_envs.tasks.task import Task


class MotorEnv(Face, gym.Env):
    """One trial at a time of any task. The task's page in docs/ lists its keywords."""

    metadata = {"render_modes": MODES, "render_fps": 100}  # noqa: RUF012  (gym.make reads it)

    def __init__(
        self, task: type[Task] | str, render_mode: str | None = None, **keywords: Any
    ) -> None:
        super().__init__(task, keywords, 1, render_mode)
        self.metadata = self._metadata()
        self.observation_space, self.action_space = self._spaces()
        self.trial_task = self.task  # as the options of the current trial have changed it
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        trial_task = self.task.with_options(options)
        if seed is None and trial_task is self.task and self._started:
            self.simulator.restart(self._everyone())
        else:
            seed = None if seed is None else checks.whole("seed", seed, 0)
            self._reset(self._everyone(), seed, Variants([trial_task], np.zeros(1, np.int64)))
            super().reset(seed=seed)
        self.trial_task = trial_task
        self._running = True
        info = {"field_off": False} if self.task.switches_field else {}
        return self.simulator.results.observation[0].copy(), info

    def step(self, action: ArrayLike) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeeded("call reset() before step(), at first and after each trial's end")
        ended = self.simulator.step(action, (COMMANDS,))
        out = self.simulator.results
        observation, reward = out.observation[0].copy(), out.reward.item()
        info: dict[str, Any] = (
            {"field_off": out.field_off.item()} if self.task.switches_field else {}
        )
        if not ended:
            return observation, reward, False, False, info
        self._running = False
        info.update(is_success=out.success.item(), cost=out.cost.item())
        return observation, reward, out.terminated.item(), out.truncated.item(), info

    def render(self) -> Any:
        frames = self._frames()
        return frames[0] if frames else None

    def close(self) -> None:
        self._close_viewer()
