"""A policy at the controls of a whole batch of trials."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from agents.base import Agent
from motor_envs.physics.records import Records
from motor_envs.simulator.compiler import compiled
from motor_envs.simulator.layout import COMMANDS
from motor_envs.simulator.simulator import Simulator, entry_point


class Policy(Protocol):
    """Anything that predicts as a stable-baselines3 model does."""

    def predict(
        self,
        observation: Any,
        state: Any = ...,
        episode_start: Any = ...,
        deterministic: bool = ...,
    ) -> tuple[NDArray[Any], Any]: ...


def linear_law(policy: Policy) -> tuple[Any, Any] | None:
    """An agent's law, unless a subclass has changed how it acts."""
    if not isinstance(policy, Agent):
        return None
    author: Any = next(kind for kind in type(policy).__mro__ if "linear_law" in vars(kind))
    same = all(
        getattr(type(policy), name) is getattr(author, name) for name in ("predict", "command")
    )
    return (
        policy.linear_law() if same and not {"predict", "command"} & vars(policy).keys() else None
    )


def drive(policy: Policy, simulator: Simulator) -> Iterator[int]:
    """Finish the trials that have just been started. Yields, after each step, how many ended."""
    law = linear_law(policy)
    act = _predicting(policy, simulator) if law is None else _linear(policy, law, simulator)
    running, step = simulator.size, 0
    while running:
        endings = simulator.step(act(step), (simulator.size, COMMANDS))
        running, step = running - endings, step + 1
        yield endings


def _predicting(policy: Policy, simulator: Simulator) -> Callable[[int], Any]:
    memory = None

    def act(step: int) -> Any:
        nonlocal memory
        seen, starts = simulator.results.observation.copy(), np.full(simulator.size, step == 0)
        actions, memory = policy.predict(
            seen, state=memory, episode_start=starts, deterministic=True
        )
        return actions

    return act


def _linear(agent: Any, law: tuple[Any, Any], simulator: Simulator) -> Callable[[int], Any]:
    """NumPy is slow on rows this short, and would take several times as long as the physics."""
    gains, offsets = law
    seen = simulator.results.observation
    if gains.shape[1:] != (COMMANDS, seen.shape[1]):
        raise ValueError(f"gains of shape {gains.shape[1:]} do not fit {simulator.task.name}")
    steps = np.empty(len(gains), [("gain", float, gains.shape[1:]), ("offset", float, COMMANDS)])
    steps["gain"] = gains * agent.observation_scale / agent.action_scale[:, None]
    steps["offset"] = offsets / agent.action_scale
    actions = np.empty((len(seen), COMMANDS), seen.dtype)
    arrays = (steps, seen.ravel(), actions.ravel())
    apply = entry_point(_apply, 0, *arrays)

    def act(step: int) -> Any:
        apply(step % len(steps), *arrays)
        return actions

    return act


@compiled
def _apply(step: int, steps: Records, seen: NDArray[Any], actions: NDArray[Any]) -> None:
    law = steps[step]
    m, n = law.gain.shape
    for trial in range(uint64(len(actions) // m)):
        for k in range(m):
            action = law.offset[k]
            for j in range(n):
                action -= law.gain[k, j] * seen[trial * uint64(n) + uint64(j)]
            actions[trial * uint64(m) + uint64(k)] = action
