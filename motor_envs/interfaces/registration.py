"""Give a task an id that `gym.make` and `gym.make_vec` know."""

import importlib
import pkgutil
import traceback
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from motor_envs.physics import checks

if TYPE_CHECKING:  # tasks need Numba, which is slow to import
    from motor_envs.tasks.task import Task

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


def import_users(module: str) -> Any:
    """A module that a user has named. Whatever is wrong in it is their mistake, with its place."""
    try:
        return importlib.import_module(module)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if "importlib" in frame.filename else f" ({frame.filename}, line {frame.lineno})"
        raise ValueError(f"cannot load {module}: {type(error).__name__}: {error}{place}") from error


def find_id(name: str) -> str:
    """The id that `name` means, in any letter case, with or without its module and version."""
    module, _, name = str(name).rpartition(":")
    if module:
        import_users(module)
    latest = {id.rpartition("-v")[0].lower(): id for id in sorted(env_ids())}
    return checks.spelt("env", latest.get(name.lower(), name), env_ids())


def task_class(task: type["Task"] | str) -> type["Task"]:
    return pkgutil.resolve_name(task) if isinstance(task, str) else task


def task_for(id: str, keywords: Mapping[str, Any]) -> "Task":
    """The task that `gym.make(id, **keywords)` would run."""
    defaults = dict(gym.spec(find_id(id)).kwargs)
    return task_class(defaults.pop("task")).from_keywords({**defaults, **keywords})
