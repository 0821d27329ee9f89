"""Many trials of a fixed policy. Trial i is the first trial of an env seeded `seed + i`."""

from collections import deque
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from motor_envs.lab.policies import Policy, drive, linear_law
from motor_envs.physics import checks
from motor_envs.physics.checks import Array
from motor_envs.simulator import threads
from motor_envs.simulator.layout import Flags
from motor_envs.simulator.requests import Seeds, Variants
from motor_envs.simulator.simulator import Simulator
from motor_envs.tasks.task import Task

BATCH = 4096  # small enough to stay in the processor's cache
MAX_TRIALS = 100_000_000


class Outcomes(NamedTuple):
    cost: Array
    success: Flags


def task_of(env: Any) -> Task:
    """The task behind an env, a vector env or an SB3 VecEnv."""
    bare = getattr(env, "unwrapped", None)
    task = env.get_attr("task")[0] if hasattr(env, "env_method") else getattr(bare, "task", None)
    if not isinstance(task, Task):
        raise TypeError(f"expected a motor-envs env from gym.make, not {env!r}")
    return task


def outcomes(policy: Policy, task: Task, trials: int, seed: int) -> Outcomes:
    """The cost and success of each trial."""
    trials = checks.whole("trials", trials, 1, MAX_TRIALS)
    cost, success = np.zeros(trials), np.zeros(trials, bool)
    law, batches = linear_law(policy, task), iter(range(0, trials, BATCH))

    def work() -> None:
        simulator = None
        try:
            for first in batches:
                part, size = slice(first, first + BATCH), min(BATCH, trials - first)
                if simulator is None or simulator.size != size:
                    simulator = Simulator(task, size)
                cost[part], success[part] = _finish(started(simulator, seed + first), policy, law)
        finally:
            deque(batches, 0)  # after an error or Ctrl-C, this stops the other threads

    # Only a linear law runs without the GIL, and is sure to be safe in threads.
    threads.together([work] * (len(threads.shares(trials)) if law else 1))
    return Outcomes(cost, success)


def _finish(simulator: Simulator, policy: Policy, law: tuple[Array, Array] | None) -> Outcomes:
    out = simulator.results
    if law:
        simulator.follow(*law)
        return Outcomes(out.cost, out.success)
    cost, success = np.zeros(simulator.size), np.zeros(simulator.size, bool)
    for _ in drive(policy, simulator):
        cost += out.cost
        success |= out.success
    return Outcomes(cost, success)


def outcomes_through(policy: Policy, env: gym.Env, trials: int, seed: int) -> Outcomes:
    """The same, one trial after another, for a policy that needs the env's wrappers."""
    count = checks.whole("trials", trials, 1, MAX_TRIALS)
    return _from_infos([play(policy, env, seed + trial) for trial in range(count)])


def outcomes_through_sb3(policy: Policy, envs: Any, trials: int, seed: int) -> Outcomes:
    """The same on a stable-baselines3 VecEnv, such as one inside VecNormalize."""
    infos: list[dict[str, Any]] = []
    for first in range(0, checks.whole("trials", trials, 1, MAX_TRIALS), envs.num_envs):
        envs.seed(seed + first)
        seen, memory, starts = envs.reset(), None, np.ones(envs.num_envs, bool)
        last: dict[int, dict[str, Any]] = {}
        while len(last) < envs.num_envs:
            actions, memory = policy.predict(
                seen, state=memory, episode_start=starts, deterministic=True
            )
            seen, _, starts, news = envs.step(actions)
            last = {i: news[i] for i in starts.nonzero()[0].tolist()} | last
        infos += [last[i] for i in range(envs.num_envs)]
    return _from_infos(infos[:trials])


def _from_infos(infos: list[dict[str, Any]]) -> Outcomes:
    if not all("cost" in info for info in infos):
        raise ValueError("a wrapper ended the trial before the task did, so it has no cost")
    return Outcomes(*(np.array([info[key] for info in infos]) for key in ("cost", "is_success")))


def play(policy: Policy, env: gym.Env, seed: int | None = None) -> dict[str, Any]:
    """Run one trial on any env, and return its last info."""
    observation, _ = env.reset(seed=seed)
    memory, starts = None, np.ones(1, bool)
    while True:
        action, memory = policy.predict(
            observation, state=memory, episode_start=starts, deterministic=True
        )
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            return info
        starts = np.zeros(1, bool)


def paths(policy: Policy, task: Task, trials: int, seed: int) -> Array:
    """The true states, by step, trial and component. A trial that has ended keeps its last."""
    simulator = started(Simulator(task, trials), seed)
    return np.array([simulator.state, *(simulator.state for _ in drive(policy, simulator))])


def started(simulator: Simulator, seed: int) -> Simulator:
    size, task = simulator.size, simulator.task
    simulator.reset(np.ones(size, bool), Seeds.parse(seed, size), Variants.parse(task, None, size))
    return simulator
