"""Steps a second through each interface, beside its peer in the same run, resets included."""

import argparse
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv

import motor_envs
from agents.lqr import LQR
from motor_envs.lab import rollouts
from motor_envs.lab.policies import drive
from motor_envs.sb3 import make_vec_env
from motor_envs.simulator.simulator import Simulator

ROUNDS = 5
IDS = motor_envs.env_ids()
Run = Callable[[], int]  # takes some steps, and says how many


class Race(NamedTuple):
    interface: str
    peers: dict[str, Run | float]  # a peer in another environment is timed there
    ours: list[Run | None]  # for each of IDS


def stepping(env: Any, size: int, steps: int, render: bool = False) -> Run:
    """Random actions, so that trials end at different times."""
    env.reset()
    env.action_space.seed(0)
    sb3, single = not hasattr(env, "spec"), isinstance(env, gym.Env)
    sample = env.action_space.sample
    kept = [np.array([sample() for _ in range(size)]) if sb3 else sample() for _ in range(32)]
    actions = (kept * steps)[:steps]

    def batch() -> int:
        for action in actions:
            env.step(action)
        return steps * size

    def one() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if render:
                env.render()
            if terminated or truncated:
                env.reset()
        return steps

    return one if single else batch


def vector(env_id: str, size: int, **keywords: Any) -> Run:
    envs = gym.make_vec(env_id, size, "vector_entry_point", **keywords)
    return stepping(envs, size, int(np.clip(2**21 // size, 20, 2000)))


def mixed(env_id: str, size: int) -> Run | None:
    """64 pairs of field and direction, dealt afresh by a reset before every 100 steps."""
    if "ArmReach" not in env_id:
        return None
    envs, rng = gym.make_vec(env_id, size), np.random.default_rng(0)
    steps = stepping(envs, size, 100)
    fields, directions = (
        rng.choice(["NF", "VF", "DF", "clamp"], size),
        22.5 * rng.integers(16, size=size),
    )
    options = {"field": fields.tolist(), "direction": directions}
    return lambda: sum(
        bool(envs.reset(options=options)) * steps() for _ in range(2**15 // size + 1)
    )


def linear_trials(env_id: str, trials: int = 2**18) -> Run:
    env = gym.make(env_id)
    agent, task = LQR(env).learn(), rollouts.task_of(env)
    simulator = rollouts.started(Simulator(task, 4096), seed=0)
    lengths = np.cumsum(list(drive(agent, simulator)))  # trials ended, by step
    mean_steps = len(lengths) - lengths[:-1].sum() / simulator.size
    return lambda: round(len(rollouts.outcomes(agent, task, trials, 0).cost) * mean_steps)


def races(python: str | None) -> Iterator[Race]:
    def optional(name: str, size: int) -> dict[str, Run | float]:
        if python is None:
            return {}
        command = [python, str(Path(__file__).with_name("speed_peers.py")), name.lower(), str(size)]
        return {
            name: float(subprocess.check_output(command, stderr=subprocess.DEVNULL).split()[-1])
        }

    def singles(peer: str) -> Race:
        peers: dict[str, Run | float] = {peer: stepping(gym.make(peer), 1, 5000)}
        return Race("`gym.make`", peers, [stepping(gym.make(id), 1, 5000) for id in IDS])

    def batches(size: int, label: str = "", **keywords: Any) -> Race:
        peers = {"CartPole": vector("CartPole-v1", size)} | (
            optional("EnvPool", size) if size <= 256 else {}
        )
        return Race(
            f"`make_vec` {size:,}{label}", peers, [vector(id, size, **keywords) for id in IDS]
        )

    yield from map(singles, ("Pendulum-v1", "MountainCarContinuous-v0"))
    yield from map(batches, (16, 256, 4096, 65_536, 1_000_000, 333, 10_007))
    yield batches(4096, ", dt 0.002", dt=0.002)
    for size in (256, 4096):
        peer = {"CartPole": vector("CartPole-v1", size)}
        yield Race(f"`make_vec` {size:,}, 64 conditions", {**peer}, [mixed(id, size) for id in IDS])
    for size in (16, 256):
        dummy = stepping(DummyVecEnv([lambda: gym.make("Pendulum-v1")] * size), size, 8192 // size)
        ours = [stepping(make_vec_env(id, size), size, 300) for id in IDS]
        yield Race(f"SB3 VecEnv {size}", {"DummyVecEnv": dummy}, [*ours])
    peers = optional("gymnax", 4096) | optional("MotorNet", 4096)
    yield Race("trials of a linear policy", peers, [linear_trials(id) for id in IDS])

    pendulum = gym.make("Pendulum-v1", render_mode="rgb_array")
    pendulum.set_wrapper_attr("screen_dim", 627)  # as many pixels as our frames
    drawn = [stepping(gym.make(id, render_mode="rgb_array"), 1, 200, True) for id in IDS]
    yield Race("`rgb_array` frames", {"Pendulum-v1": stepping(pendulum, 1, 50, True)}, [*drawn])


def speeds(runs: list[Run | float | None]) -> list[float]:
    """The median speed of each, over rounds in which they take turns, after one to warm up."""

    def speed(run: Run | float | None) -> float:
        if not callable(run):
            return run or np.nan
        began = time.perf_counter()
        return run() / (time.perf_counter() - began)

    rounds = [[speed(run) for run in runs] for _ in range(1 + ROUNDS)]
    return list(np.median(rounds[1:], axis=0))


def short(speed: float) -> str:
    return f"{speed / 1e6:.3g}M" if speed >= 999_500 else f"{speed / 1e3:.3g}k"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers", metavar="PYTHON", help="one that has envpool, gymnax and motornet"
    )
    names = [id.removeprefix("ArmReach-").removesuffix("-v0") for id in IDS]
    python = parser.parse_args().peers
    print(f"| interface | peers | {' | '.join(names)} |\n|{'---|' * (len(IDS) + 2)}")
    for race in races(python):
        found = speeds([*race.peers.values(), *race.ours])
        theirs, ours = found[: len(race.peers)], found[len(race.peers) :]
        peers = ", ".join(f"{name} {short(s)}" for name, s in zip(race.peers, theirs, strict=True))
        cells = [
            "" if np.isnan(s) else short(s) + (f" ({s / max(theirs):.1f}×)" if theirs else "")
            for s in ours
        ]
        print(f"| {race.interface} | {peers} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
