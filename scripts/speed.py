"""Steps a second through each interface, beside its peer in the same run, resets included."""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

import motor_envs
from motor_envs.lab.terminal import print_table

ROUNDS = 5
Run = Callable[[], int]  # takes some steps, and says how many


def actions_for(env: Any) -> list[Any]:
    env.action_space.seed(0)
    return [env.action_space.sample() for _ in range(200)]


def single(env_id: str) -> Run:
    env = gym.make(env_id)
    env.reset(seed=0)
    actions = actions_for(env) * 25

    def run() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return run


def vector(env_id: str, size: int) -> Run:
    envs = gym.make_vec(env_id, size, vectorization_mode="vector_entry_point")
    envs.reset(seed=0)
    actions = actions_for(envs) * max(2, 2048 // size // 8)

    def run() -> int:
        for action in actions:
            envs.step(action)
        return len(actions) * size

    return run


def race(runs: list[Run]) -> list[float]:
    """The median speed of each, over rounds in which they take turns."""
    speeds = np.empty((ROUNDS, len(runs)))
    for round_ in range(ROUNDS):
        for i, run in enumerate(runs):
            began = time.perf_counter()
            speeds[round_, i] = run() / (time.perf_counter() - began)
    return list(np.median(speeds, axis=0))


def first_step_seconds(env_id: str) -> float:
    script = (
        f"import gymnasium; e = gymnasium.make('motor_envs:{env_id}'); e.reset(); e.step([0, 0])"
    )
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True)
    return time.perf_counter() - began


def main() -> None:
    ids = motor_envs.env_ids()
    races = {"gym.make / Pendulum": [single(id) for id in ("Pendulum-v1", *ids)]}
    for size in (16, 256, 4096):
        races[f"make_vec {size} / CartPole"] = [vector(id, size) for id in ("CartPole-v1", *ids)]
    rows = []
    for name, runs in races.items():
        peer, *ours = race(runs)
        rows.append(
            [name, f"{peer / 1e6:.2f}M", *(f"{s / 1e6:.2f}M {s / peer:.1f}×" for s in ours)]
        )
    rows.append(["first step, new process", "", *(f"{first_step_seconds(id):.2f} s" for id in ids)])
    print_table(["interface / peer", "peer", *ids], rows)


if __name__ == "__main__":
    main()
