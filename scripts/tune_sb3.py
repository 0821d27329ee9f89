"""The search behind agents/sb3/settings.toml: docs/sb3.md explains it.

Each algorithm begins at its START and tries its CHANGES in order, each on top of the best
settings so far. A change stays if it lowers the mean loss of the final policies over RUNS.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

import gymnasium as gym

from agents.sb3 import SB3
from motor_envs.lab import rollouts
from motor_envs.lab.evaluation import evaluate
from motor_envs.lab.seeds import base_seed
from motor_envs.sb3 import make_vec_env

Settings = dict[str, Any]

ALGORITHMS = ("PPO", "SAC", "TD3")

ENVS = {
    "ArmReach": ("ArmReach-NF-v0", "ArmReach-VF-v0", "ArmReach-DF-v0"),
    "TargetJump": ("TargetJumpDense-v0", "TargetJump-v0"),
}
# An env and the index of a tuning seed. The benchmark's seeds are others.
RUNS = {
    "ArmReach": [("ArmReach-DF-v0", 0), ("ArmReach-VF-v0", 1)],
    "TargetJump": [("TargetJumpDense-v0", 0), ("TargetJumpDense-v0", 1)],
}
SCORING_TRIALS, SCORING_SEED = 1000, base_seed(0, "tuning score")
# On ArmReach a policy can be cheap and still rest outside the target, so a miss adds to the loss.
MISS_LOSS = 0.5


def network(width: int, **more: Any) -> Settings:
    return {"net_arch": [width, width], "optimizer_kwargs": {"fused": True}, **more}


# Each START names every setting that a change touches, so the search stands on its own.
# fmt: off
_PPO = {
    "default_steps": 300_000, "n_envs": 30, "n_steps": 100, "batch_size": 250, "n_epochs": 8,
    "learning_rate": 3e-3, "decay_to": 0.02, "gae_lambda": 0.95, "ent_coef": 0.0,
    "command_share": 1.0, "policy_kwargs": network(32, log_std_init=-2.5),
}
_OFF_POLICY = {
    "default_steps": 50_000, "n_envs": 10, "gradient_steps": 2, "batch_size": 128, "n_steps": 10,
    "learning_starts": 200, "buffer_size": 10_000, "learning_rate": 2e-3, "decay_to": 0.02,
    "tau": 0.05, "command_share": 0.5, "policy_kwargs": network(64),
}
_SAC = _OFF_POLICY | {"ent_coef": 0.02, "actor_rate": 1.0, "action_noise": None}
_TD3 = _OFF_POLICY | {
    "gradient_steps": 3, "learning_rate": 1e-3, "action_noise": 0.1, "target_policy_noise": 0.05,
    "policy_delay": 2,
}
_REACH = {
    "typical_observation": [0.01, 0.1, 0.1, 0.5, 10, 15], "sees_field_off": True,
    "typical_reward": 1.0, "gamma": 0.99, "compress": False,
}
_JUMP = {
    "typical_observation": [0.05, 0.05, 0.3, 0.3, 0.05, 0.2], "typical_reward": 30.0, "gamma": 1.0,
}
_JUMP_OFF_POLICY = _JUMP | {"n_steps": 3, "buffer_size": 50_000, "command_share": 1.0}
_SMOOTH = network(64, activation_fn="SiLU", n_critics=1)

START: dict[str, dict[str, Settings]] = {
    "ArmReach": {"PPO": _PPO | _REACH, "SAC": _SAC | _REACH, "TD3": _TD3 | _REACH},
    "TargetJump": {
        "PPO": _PPO | _JUMP | {
            "default_steps": 1_500_000, "n_envs": 200, "n_steps": 30, "batch_size": 1000,
            "n_epochs": 6, "gae_lambda": 0.9, "ent_coef": 0.08,
            "policy_kwargs": network(64, activation_fn="SiLU", log_std_init=-1.2),
        },
        "SAC": _SAC | _JUMP_OFF_POLICY | {"ent_coef": 0.01},
        "TD3": _TD3 | _JUMP_OFF_POLICY,
    },
}
CHANGES: dict[str, dict[str, list[Settings]]] = {
    "ArmReach": {
        "PPO": [
            {"compress": True},
            {"gamma": 0.995},
            {"n_epochs": 12},
            {"gae_lambda": 0.9},
            {"learning_rate": 2e-3, "ent_coef": 0.01},
        ],
        "SAC": [
            {"compress": True, "gamma": 0.98, "command_share": 0.35, "ent_coef": 0.03},
            {"policy_kwargs": _SMOOTH, "gradient_steps": 4, "n_steps": 4, "ent_coef": 0.01},
            {"policy_kwargs": _SMOOTH, "gradient_steps": 4, "n_steps": 8, "ent_coef": 0.005,
             "learning_starts": 1000, "typical_reward": 2.0},
            {"gamma": 0.99, "command_share": 0.45, "n_steps": 6, "batch_size": 256},
            {"gamma": 0.97, "n_steps": 5},
            {"actor_rate": 0.03, "learning_rate": 3e-3, "gradient_steps": 8, "tau": 0.03,
             "gamma": 0.97, "n_steps": 3, "ent_coef": 0.001, "action_noise": 0.2,
             "typical_reward": 1.0},
        ],
        "TD3": [
            {"compress": True, "gamma": 0.98, "command_share": 0.35, "action_noise": 0.2},
            {"policy_kwargs": _SMOOTH, "gradient_steps": 5, "n_steps": 4, "learning_rate": 2e-3},
            {"policy_kwargs": _SMOOTH, "gradient_steps": 8, "n_steps": 4, "learning_rate": 2e-3,
             "learning_starts": 1000, "policy_delay": 8, "tau": 0.1},
            {"gamma": 0.99, "command_share": 0.45},
            {"gamma": 0.97, "n_steps": 3},
        ],
    },
    "TargetJump": {
        "PPO": [
            {"ent_coef": 0.12},
        ],
        "SAC": [
            {"policy_kwargs": _SMOOTH, "gradient_steps": 3, "learning_rate": 5e-3,
             "ent_coef": 0.003, "command_share": 0.7, "learning_starts": 1000,
             "buffer_size": 20_000},
        ],
        "TD3": [
            {"policy_kwargs": _SMOOTH, "gradient_steps": 6, "learning_rate": 3e-3, "tau": 0.1,
             "policy_delay": 6, "command_share": 0.7, "learning_starts": 1000,
             "buffer_size": 20_000},
        ],
    },
}
# fmt: on


def train(env_id: str, algorithm: str, index: int, settings: Settings) -> dict[str, float]:
    """The scores of one run's final policy."""
    env, began = gym.make(env_id), time.process_time()
    seed, make_batch = base_seed(0, "tuning", index), partial(make_vec_env, env_id)
    agent = SB3(env, algorithm, seed, make_batch, **settings).learn()
    seconds, task = time.process_time() - began, rollouts.task_of(env)
    if task.name == "ArmReach":
        cost, regret, success, _ = evaluate(agent, env, SCORING_TRIALS, SCORING_SEED)
        return {"cost": cost, "regret": regret, "success": success, "seconds": seconds}
    costs, hits = rollouts.outcomes(agent, task, SCORING_TRIALS, SCORING_SEED)
    return {"cost": costs.mean(), "success": hits.mean(), "seconds": seconds}


def scores(log: Path, *run: Any) -> dict[str, float]:
    """`train(*run)`, unless the log already holds it."""
    lines = log.read_text().splitlines() if log.exists() else []
    entry = next((done for done in map(json.loads, lines) if done["run"] == list(run)), None)
    if entry is None:
        entry = {"run": run, "scores": train(*run)}
        with log.open("a") as file:
            print(json.dumps(entry), file=file)
    shown = ", ".join(f"{name} {value:.3f}" for name, value in entry["scores"].items())
    print(f"    {run[0]}, seed {run[2]}: {shown}", flush=True)
    return entry["scores"]


def search(task: str, algorithm: str, log: Path) -> Settings:
    best, least = START[task][algorithm], float("inf")
    for change in [{}, *CHANGES[task][algorithm]]:
        print(f"{task} {algorithm}: {change or 'start'}")
        runs = [scores(log, env_id, algorithm, i, best | change) for env_id, i in RUNS[task]]
        loss = mean(run["cost"] + MISS_LOSS * (1 - run["success"]) for run in runs)
        print(f"    loss {loss:.3f}: {'kept' if loss < least else 'dropped'}")
        if loss < least:
            best, least = best | change, loss
    return best


def check(task: str, algorithm: str, settings: Settings, seeds: int, log: Path) -> None:
    """Run the winner on tuning seeds that had no part in choosing it."""
    first = len(RUNS[task])
    for index in range(first, first + seeds):
        for env_id in ENVS[task]:
            scores(log, env_id, algorithm, index, settings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="each run is added to this file, and not repeated")
    parser.add_argument("--tasks", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    parser.add_argument("--check", type=int, default=0, help="fresh seeds to try each winner on")
    arguments = parser.parse_args()
    arguments.log.parent.mkdir(parents=True, exist_ok=True)
    for task in arguments.tasks:
        for algorithm in arguments.algorithms:
            best = search(task, algorithm, arguments.log)
            print(f"Best for {task} {algorithm}: {best}")
            check(task, algorithm, best, arguments.check, arguments.log)


if __name__ == "__main__":
    main()
