"""Algorithm 3 on sampled reaches: the error of the gain after 30 iterations, in each field."""

import argparse
from time import process_time
from typing import Any

import gymnasium as gym
import numpy as np

from agents.base import model_of
from agents.lqr import LQR
from agents.olspi.ensemble import Settings, iterate
from agents.value_iteration import value_iteration

ROOM: dict[str, Any] = {
    "dt": 0.002,
    "duration": 5,
    "max_command": 1000,
    "workspace": None,
    "safety_zone": None,
}
PUBLISHED = {"NF": 0.004, "VF": 0.012, "DF": 0.015}
ITERATIONS = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=Settings.runs, help="N")
    parser.add_argument("--last-runs", type=int, help="N in the last iteration, if another")
    arguments = parser.parse_args()
    sizes = [arguments.runs] * (ITERATIONS - 1) + [arguments.last_runs or arguments.runs]
    first = {"NF": [np.kron([100.0, 10, 10], np.eye(2))] * arguments.seeds}
    print("| field | published | median gain error | worst | CPU seconds a seed |")
    print("|---|---|---|---|---|")
    for index, (field, published) in enumerate(PUBLISHED.items()):
        env = gym.make(f"motor_envs:ArmReach-{field}-v0", **ROOM)
        model = model_of(env)
        best = value_iteration(model.continuous.A, model.continuous.B, model.Q, model.R).gain
        gains, began = [], process_time()
        for seed, gain in enumerate(first[field]):
            body = LQR(env, seed=len(PUBLISHED) * seed + index)  # lends its units and generator
            for runs in sizes:
                gain = iterate(body, gain, model.Q, model.R, model.dt, runs=runs).gain
            gains.append(gain)
        seconds = (process_time() - began) / len(gains)
        if field == "NF":  # §3.2 and §3.3 start from the gain learnt here
            stiffer = np.zeros((2, 6))
            stiffer[0, 0] = 600
            first |= {"VF": [3 * K for K in gains], "DF": [K + stiffer for K in gains]}
        errors = np.linalg.norm(gains - best, axis=(1, 2)) / np.linalg.norm(best)
        figures = f"{published:.1%} | {np.median(errors):.2%} | {errors.max():.2%} | {seconds:.1f}"
        print(f"| {field} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
