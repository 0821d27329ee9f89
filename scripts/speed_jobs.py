"""Seconds for whole jobs, each at its usual size and ten times that."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import numpy as np

from motor_envs.lab import catalog
from motor_envs.lab.analysis import read_samples
from motor_envs.lab.experiments.run import run
from motor_envs.lab.measures.trials import trial_table

REACH, JUMP = "motor_envs:ArmReach-VF-v0", "motor_envs:TargetJump-v0"
FIRST_STEP = f"import gymnasium; e = gymnasium.make('{REACH}'); e.reset(); e.step([0, 0])"
AGENTS = {
    "lqr": REACH,
    "olspi": REACH,
    "lqg": REACH,
    "ppo": REACH,
    "mdp-learning": JUMP,
    "fas": JUMP,
}
Row = tuple[str, *tuple[float, ...]]


def seconds(job: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    began = time.perf_counter()
    job(*arguments, **keywords)
    return time.perf_counter() - began


def start_up(scratch: Path) -> Iterator[Row]:
    process = partial(seconds, subprocess.run, check=True, capture_output=True)
    cache = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "cache")}
    yield "`import motor_envs`", process([sys.executable, "-c", "import motor_envs"])
    yield "`motor-envs --help`", process([Path(sys.executable).with_name("motor-envs"), "--help"])
    for state in ("cold", "warm"):
        yield f"first step, {state} cache", process([sys.executable, "-c", FIRST_STEP], env=cache)
    batches = [gym.make_vec(REACH, size) for size in (100_000, 1_000_000)]
    yield "seeded reset of 100,000 envs", *(seconds(envs.reset, seed=0) for envs in batches)


def agents() -> Iterator[Row]:
    for name, env_id in AGENTS.items():
        env, make = gym.make(env_id), catalog.maker(name)
        agent = make(env, 0).learn(trials=30)  # compiles, and fills what agents share
        yield (
            f"`{name}`: learn 30 trials",
            *(seconds(make(env, 1).learn, trials=n) for n in (30, 300)),
        )
        seen = [np.tile(env.reset()[0], (size, 1)) for size in (4096, 40_960)]
        yield f"`{name}`: predict 4,096", *(seconds(agent.predict, batch) for batch in seen)


def experiments(scratch: Path) -> Iterator[Row]:
    for agent in ("lqr", "olspi"):
        sizes = (100, 1000)
        yield (
            f"`run pang-vf`, 100 subjects of `{agent}`",
            *(seconds(run, "pang-vf", agent, 0, n) for n in sizes),
        )
    results = {scratch / str(n): run("pang-vf", "lqr", 0, n) for n in (10, 100)}
    yield "writing 10 subjects (96,000 rows)", *(seconds(r.write, to) for to, r in results.items())
    files = [folder / "samples.csv" for folder in results]
    yield (
        "analysing those",
        *(seconds(lambda f: trial_table(read_samples(f)), file) for file in files),
    )


def bytes_per_env(size: int) -> float:
    tracemalloc.start()
    envs = gym.make_vec(REACH, size)
    envs.reset(seed=0)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held / size


def main() -> None:
    print("| job | seconds | ten times the size |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        for rows in (start_up(Path(scratch)), agents(), experiments(Path(scratch))):
            for job, *times in rows:
                print(f"| {job} | {' | '.join(f'{t:.3g}' for t in times)} |", flush=True)
    print("\nBytes an env:", *(f"{bytes_per_env(n):.0f} at {n:,};" for n in (4096, 1_000_000)))


if __name__ == "__main__":
    main()
