"""Measure the FAS agent: the figures in docs/fas.md. Takes about three minutes."""

import time
from typing import Any

import gymnasium as gym
import numpy as np
import typer

from agents.fas import FAS
from agents.fas import model as fas_model
from agents.fas.collocation import DivergenceError
from motor_envs.lab import rollouts
from motor_envs.lab.seeds import base_seed

TWO, LATE = {"jump_probs": (0, 0.5, 0.5)}, {"jump_probs": (0.1, 0.1, 0.8)}
PAPER: dict[str, dict[str, Any]] = {
    "two peaks": TWO,
    "three peaks": {},
    "late": LATE,
    "early": LATE | {"jump_time": 0.0},
}
# The servo's constants were chosen on other seeds, and on none of these.
OTHERS: list[dict[str, Any]] = [
    {"jump_probs": (0.5, 0.5, 0)},
    {"jump_probs": (0.7, 0.1, 0.2)},
    {"jump_probs": (0.5, 0, 0.5)},
    {"jump_probs": (0.05, 0.9, 0.05)},
    {"jump_probs": (0.15, 0, 0.85)},
    {"jump_size": 0.03},
    {"jump_size": 0.07},
    {"jump_size": 0.12, "jump_probs": (0.75, 0.1, 0.15)},
    {"distance": 0.1},
    {"distance": 0.3},
    {"jump_time": 0.2},
    {"jump_time": 0.4, "jump_size": 0.06},
    {"dt": 0.02},
    {"dt": 0.1, "jump_time": 0.2},
    {"distance": 0.4},
    {"distance": 0.5},
    {"duration": 1.2, "distance": 0.5, "jump_size": 0.2},
]
LIMITS: list[dict[str, Any]] = [{"jump_size": 0.15}, {"dt": 0.1}]
LEARNING_TRIALS = 100


def solve(**options: Any) -> None:
    env = gym.make("motor_envs:TargetJump-v0")
    fas_model.solved.cache_clear()
    start = time.process_time()
    try:
        agent = FAS(env, **options)
    except DivergenceError as error:
        print(f"{options}: {error}")
        return
    seconds, split = time.process_time() - start, [-fas_model.QUADRATICS]
    gaussian, quadratic = (abs(part).max() for part in np.split(agent.weights, split))
    print(
        f"{options}: {seconds:.2f} s, residual on fresh states {agent.residual():.2%}, "
        f"largest weight Gaussian {gaussian:.2g} quadratic {quadratic:.2g}, errors",
        *(f"{error:.1e}" for error in agent.errors),
    )


def score(name: str, keywords: dict[str, Any], subjects: int, trials: int, **options: Any) -> None:
    env = gym.make("motor_envs:TargetJump-v0", **keywords)
    task, rows = rollouts.task_of(env), []
    for subject in range(subjects):
        agent = FAS(env, base_seed(2, "agent", subject), **options).learn(LEARNING_TRIALS)
        seed = base_seed(2, "evaluation", subject)
        cost, success = rollouts.outcomes(agent, task, trials, seed)
        x = rollouts.paths(agent, task, 50, seed)[task.steps_until(0.35), :, 0]
        rows.append((success.mean(), cost.mean(), 100 * x.mean()))
    hits, costs, leads = np.transpose(rows)
    print(
        f"{name:56} hits {hits.mean():.1%} (worst subject {hits.min():.1%})  "
        f"cost {costs.mean():.1f}  x at 350 ms {leads.mean():.1f} cm",
        flush=True,
    )


def speed(calls: int = 50) -> None:
    agent = FAS(gym.make("motor_envs:TargetJump-v0"))
    for size in (1, 4096):
        observations = np.random.default_rng(0).uniform(-1, 1, (size, 6))
        start = time.process_time()
        for _ in range(calls):
            agent.predict(observations)
        print(f"predict on {size}: {1000 * (time.process_time() - start) / calls:.1f} ms")


def main(subjects: int = 10, trials: int = 500) -> None:
    """Each subject learns from 100 trials, and is then scored on `trials` more."""
    for solver in ("policy", "paper"):
        solve(solver=solver)
        solve(solver=solver, mixing=False)
        solve(solver=solver, discount=10, gain=8, cost_width=0.14)
    speed()
    for name, keywords in PAPER.items():
        score(name, keywords, subjects, trials)
    for options in ({"mixing": False}, {"solver": "paper"}, {"printed": True}):
        for name in ("two peaks", "three peaks"):
            score(f"{name}, {options}", PAPER[name], subjects, trials, **options)
    for keywords in OTHERS + LIMITS:
        score(str(keywords), keywords, subjects, trials)


if __name__ == "__main__":
    typer.run(main)
