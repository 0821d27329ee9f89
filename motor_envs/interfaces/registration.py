"""Give a task an id that `gym.make` and `gym.make_vec` know."""

from typing import Any

import gymnasium as gym

ENTRY_POINT = "motor_envs.interfaces.env:MotorEnv"


def register(id: str, task: type | str, **defaults: Any) -> None:
    """Register a Task subclass, or its "module:Class", with defaults for its keywords.

    No `max_episode_steps`: the task owns its horizon, which depends on dt. No wrappers either, as
    the env makes their checks itself at less cost.
    """
    gym.register(
        id,
        entry_point=ENTRY_POINT,
        vector_entry_point="motor_envs.interfaces.vector:MotorVectorEnv",
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"task": task, **defaults},
    )


def env_ids() -> list[str]:
    """The ids of all registered tasks, users' own included."""
    return [id for id, spec in gym.registry.items() if spec.entry_point == ENTRY_POINT]
