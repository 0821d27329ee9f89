"""Record what truly happens in an experiment's trials, whoever is at the controls."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from motor_envs.interfaces.env import MotorEnv
from motor_envs.lab.experiments.design import Trial
from motor_envs.lab.experiments.schedule import Scheduled
from motor_envs.physics.checks import Array
from motor_envs.simulator.kernels import Flags
from motor_envs.tasks.task import Task

COLUMNS = ("t", "x", "y", "vx", "vy", "fx", "fy", "target_x", "target_y", "ux", "uy")


class Recording(NamedTuple):
    number: int
    trial: Trial
    samples: Array  # a row of COLUMNS for the start, and one after each step
    cost: float
    success: bool


class Recorder(gym.Wrapper):
    """Hands each finished trial to `keep`.

    The subject's seed fixes the order of trials and their noise. An agent's own seeds are ignored,
    so that it cannot restart the experiment, and all agents meet the same schedule.
    """

    def __init__(self, env: Scheduled, seed: int, keep: Callable[[Recording], Any]) -> None:
        super().__init__(env)
        assert isinstance(env.unwrapped, MotorEnv)
        self._schedule, self._bare, self._keep = env, env.unwrapped, keep
        self._seed: int | None = seed
        self._actions: list[Array] = []
        self.finished = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._actions:
            raise ValueError(f"the agent reset the env in the middle of trial {self.finished + 1}")
        result = self.env.reset(seed=self._seed)
        self._seed = None
        self._states, self._field_off = [self._bare.simulator.state_of(0)], [False]
        return result

    def step(self, action: Any) -> Any:
        result = _, _, terminated, truncated, info = self.env.step(action)
        self._actions.append(np.array(action, float))
        self._states.append(self._bare.simulator.state_of(0))
        self._field_off.append(info.get("field_off", False))
        if terminated or truncated:
            self._finish(info["cost"], info["is_success"])
        return result

    def _finish(self, cost: float, success: bool) -> None:
        simulator, actions, self._actions = self._bare.simulator, self._actions, []
        rows = samples(
            self._bare.trial_task,
            np.array(self._states),
            simulator.action_scale * np.array(actions),
            np.array(self._field_off),
            simulator.memory_of(0),
        )
        self.finished += 1
        self._keep(Recording(self.finished, self._schedule.trial, rows, cost, success))


def samples(task: Task, states: Array, commands: Array, field_off: Flags, memory: Array) -> Array:
    """The rows of one trial. A command belongs to the row at which it begins; the last has none."""
    rows = np.full((len(states), len(COLUMNS)), np.nan)
    steps = np.arange(len(states))
    rows[:, 0] = (steps * task.dt).round(12)
    rows[:, 1:5] = states[:, :4]
    rows[:, 5:7] = task.force_field.force(states[:, :2], states[:, 2:4]) * ~field_off[:, None] + 0.0
    rows[:, 7:9] = task.target(memory, steps)
    rows[:-1, 9:] = commands.clip(-task.max_command, task.max_command)
    return rows
