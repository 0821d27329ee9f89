"""O-LSPI's regret on ArmReach: on fixed plants, through changes of field, or over a long run."""

import argparse
from collections.abc import Iterator
from time import process_time
from typing import Any

import gymnasium as gym
import numpy as np

from agents.base import Array, model_of
from agents.olspi import OLSPI
from motor_envs.lab.evaluation import evaluate

ARM = {"mass": 1.3, "viscosity": 10.0, "tau": 0.05}
FIELDS = {"NF": ARM, "VF": ARM | {"chi": 0.7}, "DF": ARM | {"beta": 300.0}}
CURL = {"viscosity": [[0, 15], [-15, 0]]}
SHORT = {"distance": 0.1}
# The middle block's field, the env's keywords, and how the trials of a block vary.
SCHEDULES: dict[str, tuple[Any, dict[str, Any], dict[str, Any]]] = {
    "VF": ("VF", {}, {}),
    "DF": ("DF", {}, {}),
    "VF, chi 1, mass 0.87": ("VF", {"chi": 1.0, "mass": 0.87}, {}),
    "DF, beta 400, mass 1.73": ("DF", {"beta": 400.0, "mass": 1.73}, {}),
    "curl at 0.1 m": (CURL, SHORT, {}),
    "curl at 0.1 m, odd trials": (CURL, SHORT, {"odd": True}),
    "DF, odd trials": ("DF", {}, {"odd": True}),
    "VF, 8 directions": ("VF", {}, {"directions": 8}),
    "DF, 8 directions": ("DF", {}, {"directions": 8}),
}


class Schedule(gym.Wrapper):
    """Blocks of `trials` trials in each field. Odd trials are 15% clamp and 5% catch."""

    def __init__(
        self, env: gym.Env, fields: list[Any], trials: int, odd: bool = False, directions: int = 1
    ) -> None:
        super().__init__(env)
        self.fields = [field for field in fields for _ in range(trials)]
        self.odd, self.directions = odd, directions

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            self.rng, self.coming = np.random.default_rng(seed), iter(self.fields)
        field, chance = next(self.coming), self.rng.random()
        if self.odd and chance < 0.2:
            field = "clamp" if chance < 0.15 else "NF"
        direction = 90 + 360 * self.rng.integers(self.directions) / self.directions
        return self.env.reset(seed=seed, options={"field": field, "direction": direction})


def arm(field: Any, **keywords: Any) -> gym.Env:
    return gym.make("motor_envs:ArmReach-NF-v0", field=field, **keywords)


def plants() -> Iterator[tuple[str, gym.Env]]:
    for field, parameters in FIELDS.items():
        yield field, arm(field)
        for key, value in parameters.items():
            for sign, factor in ("-", 2 / 3), ("+", 4 / 3):
                changed: dict[str, Any] = {key: value * factor}
                yield f"{field}, {key} {sign}1/3", arm(field, **changed)


def is_stable(env: gym.Env, gain: Array) -> bool:
    """Whether the true plant's second moment decays under u = -gain x."""
    step = model_of(env).transition
    loop = step.A - step.B @ gain
    noise = step.signal**2 * np.einsum("kij,ka,kb->ijab", step.W, gain, gain)
    growth = np.kron(loop, loop) + noise.reshape(loop.size, loop.size)
    return bool(np.abs(np.linalg.eigvals(growth)).max() < 1)


def fixed(seeds: int, trials: int) -> None:
    print("| plant | median regret | 90th percentile | worst | unstable | CPU seconds a learn |")
    print("|---|---|---|---|---|---|")
    for name, env in plants():
        regrets, seconds, unstable = [], [], 0
        for seed in range(seeds):
            began = process_time()
            agent = OLSPI(env, seed=seed).learn(trials)
            seconds.append(process_time() - began)
            regrets.append(evaluate(agent, env).regret)
            unstable += not is_stable(env, agent.gain)
        spread = " | ".join(f"{regret:.2%}" for regret in np.quantile(regrets, [0.5, 0.9, 1]))
        print(f"| {name} | {spread} | {unstable} | {np.median(seconds):.2f} |", flush=True)


def schedules(seeds: int, trials: int) -> None:
    print("| middle block | noticed | within 3% | 90th percentile | unstable | other changes |")
    print("|---|---|---|---|---|---|")
    for name, (field, keywords, variety) in SCHEDULES.items():
        blocks = [arm(field, **keywords), arm("NF", **keywords)]
        regrets, noticed, unstable, others = np.zeros((seeds, 2)), np.zeros(2, int), 0, 0
        for seed in range(seeds):
            schedule = Schedule(arm("NF", **keywords), ["NF", field, "NF"], trials, **variety)
            agent = OLSPI(schedule, seed=seed).learn(trials)
            others += len(agent.changes)
            for block, env in enumerate(blocks):
                before = len(agent.changes)
                regrets[seed, block] = evaluate(agent.learn(trials), env).regret
                noticed[block] += len(agent.changes) > before
                others += len(agent.changes[before + 1 :])
                unstable += not is_stable(env, agent.gain)
        high = [f"{regret:.2%}" for regret in np.quantile(regrets, 0.9, axis=0)]
        pairs = (" / ".join(map(str, pair)) for pair in (noticed, (regrets <= 0.03).sum(0), high))
        print(f"| {name} | {' | '.join(pairs)} | {unstable} | {others} |", flush=True)


def steady(seeds: int, trials: int) -> None:
    print("| field | changes | worst regret at the ends of 100 blocks |")
    print("|---|---|---|")
    for field in FIELDS:
        agents = [OLSPI(arm(field), seed=seed) for seed in range(seeds)]
        env = arm(field)
        worst = max(evaluate(one.learn(trials), env).regret for one in agents for _ in range(100))
        print(f"| {field} | {sum(len(one.changes) for one in agents)} | {worst:.2%} |", flush=True)


def main() -> None:
    studies = {study.__name__: study for study in (fixed, schedules, steady)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", choices=studies, default="fixed")
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--trials", type=int, default=30, help="in a block")
    arguments = parser.parse_args()
    studies[arguments.study](arguments.seeds, arguments.trials)


if __name__ == "__main__":
    main()
