"""Many trials of a fixed policy. Trial i is the first trial of an env seeded `seed + i`."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from motor_envs.physics import checks
from motor_envs.physics.checks import Array
from motor_envs.simulator.kernels import COMMANDS, Flags
from motor_envs.simulator.requests import Seeds, Variants
from motor_envs.simulator.simulator import Simulator
from motor_envs.tasks.task import Task

BATCH = 4096  # small enough to stay in the processor's cache
MAX_TRIALS = 100_000_000


class Policy(Protocol):
    """Anything that predicts as a stable-baselines3 model does."""

    def predict(
        self,
        observation: Any,
        state: Any = ...,
        episode_start: Any = ...,
        deterministic: bool = ...,
    ) -> tuple[NDArray[Any], Any]: ...


class Outcomes(NamedTuple):
    cost: Array
    success: Flags


def task_of(env: Any) -> Task:
    """The task behind an env, a vector env or an SB3 VecEnv."""
    task = getattr(getattr(env, "unwrapped", None), "task", None)
    if not isinstance(task, Task):
        raise TypeError(f"expected a motor-envs env from gym.make, not {env!r}")
    return task


def outcomes(policy: Policy, task: Task, trials: int, seed: int) -> Outcomes:
    """The cost and success of each trial."""
    trials = checks.whole("trials", trials, 1, MAX_TRIALS)
    cost, success = np.zeros(trials), np.zeros(trials, bool)
    for first in range(0, trials, BATCH):
        part = slice(first, first + BATCH)
        simulator = Simulator(task, len(cost[part]))
        for endings in _play(policy, simulator, seed + first):
            if endings:
                cost[part] += simulator.results.cost
                success[part] |= simulator.results.success
    return Outcomes(cost, success)


def outcomes_through(policy: Policy, env: gym.Env, trials: int, seed: int) -> Outcomes:
    """The same, one trial after another, for a policy that needs the env's wrappers."""
    ends = []
    for trial in range(checks.whole("trials", trials, 1, MAX_TRIALS)):
        observation, info = env.reset(seed=seed + trial)
        memory, starts, ended = None, np.ones(1, bool), False
        while not ended:
            action, memory = policy.predict(observation, memory, starts, deterministic=True)
            observation, _, terminated, truncated, info = env.step(action)
            starts, ended = np.zeros(1, bool), terminated or truncated
        if "cost" not in info:
            raise ValueError("a wrapper ended the trial before the task did, so it has no cost")
        ends.append((info["cost"], info["is_success"]))
    return Outcomes(*map(np.array, zip(*ends, strict=True)))


def paths(policy: Policy, task: Task, trials: int, seed: int) -> Array:
    """The true states, by step, trial and component. A trial that has ended keeps its last."""
    simulator = Simulator(task, trials)
    return np.array([simulator.state for _ in _play(policy, simulator, seed)])


def _play(policy: Policy, simulator: Simulator, seed: int) -> Iterator[int]:
    """Run one trial in each lane. Yields, at the start and after each step, how many just ended."""
    size, memory = simulator.size, None
    starts = np.ones(size, bool)
    simulator.reset(starts, Seeds.parse(seed, size), Variants.parse(simulator.task, None, size))
    yield 0
    running = size
    while running:
        seen = simulator.results.observation.copy()
        actions, memory = policy.predict(seen, memory, starts, deterministic=True)
        endings = simulator.step(actions, (size, COMMANDS))
        starts, running = np.zeros(size, bool), running - endings
        yield endings
