"""O-LSPI's regret on ArmReach: in each field, and with each parameter changed by a third."""

import argparse
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import gymnasium as gym
import numpy as np

from agents.base import Array, model_of
from agents.olspi import OLSPI
from motor_envs.lab.evaluation import evaluate

ARM = {"mass": 1.3, "viscosity": 10.0, "tau": 0.05}
FIELDS = {"NF": ARM, "VF": ARM | {"chi": 0.7}, "DF": ARM | {"beta": 300.0}}


def plants() -> Iterator[tuple[str, gym.Env]]:
    for field, parameters in FIELDS.items():
        name = f"motor_envs:ArmReach-{field}-v0"
        yield field, gym.make(name)
        for key, value in parameters.items():
            for sign, factor in ("-", 2 / 3), ("+", 4 / 3):
                changed: dict[str, Any] = {key: value * factor}
                yield f"{field}, {key} {sign}1/3", gym.make(name, **changed)


def is_stable(env: gym.Env, gain: Array) -> bool:
    """Whether the true plant's second moment decays under u = -gain x."""
    step = model_of(env).transition
    loop = step.A - step.B @ gain
    noise = step.signal**2 * np.einsum("kij,ka,kb->ijab", step.W, gain, gain)
    growth = np.kron(loop, loop) + noise.reshape(loop.size, loop.size)
    return bool(np.abs(np.linalg.eigvals(growth)).max() < 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--trials", type=int, default=30)
    arguments = parser.parse_args()
    print("| plant | median regret | 90th percentile | worst | unstable | seconds a learn |")
    print("|---|---|---|---|---|---|")
    for name, env in plants():
        regrets, seconds, unstable = [], [], 0
        for seed in range(arguments.seeds):
            began = perf_counter()
            agent = OLSPI(env, seed=seed).learn(arguments.trials)
            seconds.append(perf_counter() - began)
            regrets.append(evaluate(agent, env).regret)
            unstable += not is_stable(env, agent.gain)
        spread = " | ".join(f"{regret:.2%}" for regret in np.quantile(regrets, [0.5, 0.9, 1]))
        print(f"| {name} | {spread} | {unstable} | {np.median(seconds):.2f} |", flush=True)


if __name__ == "__main__":
    main()
