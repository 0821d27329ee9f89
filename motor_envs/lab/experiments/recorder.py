"""Record what truly happens in an experiment's trials, whoever is at the controls."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from motor_envs.interfaces.env import MotorEnv
from motor_envs.lab.experiments.design import Trial
from motor_envs.lab.experiments.schedule import Scheduled
from motor_envs.physics.checks import Array
from motor_envs.simulator.traces import Trace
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
        self._midway = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if self._midway:
            raise ValueError(f"the agent reset the env during trial {self._schedule.number}")
        result = self.env.reset(seed=self._seed)
        self._seed = None
        self.trace = Trace(self._bare.simulator, 0, self._bare.trial_task)
        return result

    def step(self, action: Any) -> Any:
        result, trace = self.env.step(action), self.trace
        trace.extend(self._bare.simulator, 0)
        self._midway = trace.outcome is None
        if trace.outcome:
            path = np.array(trace.states), np.array(trace.commands)
            rows = samples(trace.task, *path, trace.field_steps, trace.memory)
            self._keep(Recording(self._schedule.number, self._schedule.trial, rows, *trace.outcome))
        return result


def samples(task: Task, states: Array, commands: Array, field_steps: int, memory: Array) -> Array:
    """The rows of one trial. A command belongs to the row at which it begins; the last has none."""
    steps = np.arange(len(states))
    rows = np.full((len(steps), len(COLUMNS)), np.nan)
    rows[:, 0] = (steps * task.dt).round(12)
    rows[:, 1:5] = states[:, :4]
    rows[:, 5:7] = task.force_field.force(states[:, :2], states[:, 2:4])
    rows[field_steps:, 5:7] = 0
    rows[:, 7:9] = task.target(memory, steps)
    rows[:-1, 9:] = commands
    return rows
