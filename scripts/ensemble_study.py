"""Algorithm 3 on sampled reaches: the error of the gain after 30 iterations, in each field."""

import argparse
from time import process_time

import gymnasium as gym
import numpy as np

from agents.olspi import OLSPI
from agents.olspi.sampling import Settings
from motor_envs.lab.papers.pang_learning import ITERATIONS, ROOM
from motor_envs.lab.papers.pang_printed import FIRST_GAIN, GAIN_ERRORS
from motor_envs.lab.papers.pang_theory import optimal_gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=Settings.runs, help="N")
    parser.add_argument("--last-runs", type=int, help="N in the last iteration, if another")
    arguments = parser.parse_args()
    sizes = [arguments.runs] * (ITERATIONS - 1) + [arguments.last_runs or arguments.runs]
    first = {"NF": [FIRST_GAIN] * arguments.seeds}
    print("| field | published | median gain error | worst | CPU seconds a seed |")
    print("|---|---|---|---|---|")
    for index, (field, published) in enumerate(GAIN_ERRORS.items()):
        env = gym.make(f"motor_envs:ArmReach-{field}-v0", **ROOM)
        best = optimal_gain(field)
        gains, began = [], process_time()
        for seed, gain in enumerate(first[field]):
            agent = OLSPI(env, gain, "ensemble", seed=len(GAIN_ERRORS) * seed + index)
            for runs in sizes:
                agent.learn(1, runs=runs)
            gains.append(agent.gain)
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
