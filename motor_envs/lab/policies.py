"""A policy at the controls of a whole batch of trials."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from agents.base import Agent
from motor_envs.physics.checks import Array
from motor_envs.simulator.layout import COMMANDS
from motor_envs.simulator.simulator import Simulator
from motor_envs.tasks.task import Task


class Policy(Protocol):
    """Anything that predicts as a stable-baselines3 model does."""

    def predict(
        self,
        observation: Any,
        state: Any = ...,
        episode_start: Any = ...,
        deterministic: bool = ...,
    ) -> tuple[NDArray[Any], Any]: ...


def linear_law(policy: Policy, task: Task) -> tuple[Array, Array] | None:
    """An agent's gains and offsets in the env's units, if the simulator can follow them itself."""
    if not isinstance(policy, Agent) or task.sensing or _acts_otherwise(policy):
        return None
    if (law := policy.linear_law()) is None:
        return None
    gains, offsets = map(np.asarray, law)
    size = len(task.typical_observation)
    fitting = (max(gains.size // (COMMANDS * size), 1), COMMANDS, size)
    if (gains.shape, offsets.shape) != (fitting, fitting[:2]):
        raise ValueError(
            f"on {task.name}, a linear law has gains of shape (steps, {COMMANDS}, {size}) and "
            f"offsets of shape (steps, {COMMANDS}), not {gains.shape} and {offsets.shape}"
        )
    scale = policy.action_scale
    return gains * policy.observation_scale / scale[:, None], offsets / scale


def _acts_otherwise(agent: Agent) -> bool:
    """Whether a subclass, or the user, has changed how it acts since its law was written."""
    author: Any = next(kind for kind in type(agent).__mro__ if "linear_law" in vars(kind))
    return any(
        name in vars(agent) or getattr(type(agent), name) is not getattr(author, name)
        for name in ("predict", "command", "to_si", "to_action")
    )


def drive(policy: Policy, simulator: Simulator) -> Iterator[int]:
    """Finish the trials that have just been started. Yields, after each step, how many ended."""
    running, memory, starts = simulator.size, None, np.ones(simulator.size, bool)
    while running:
        seen = simulator.results.observation.copy()
        actions, memory = policy.predict(
            seen, state=memory, episode_start=starts, deterministic=True
        )
        endings = simulator.step(actions, (simulator.size, COMMANDS))
        running, starts = running - endings, np.zeros(simulator.size, bool)
        yield endings
