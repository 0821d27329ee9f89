"""Measure the MDP agent: the figures in docs/mdp.md. Takes about four minutes."""

import resource
import time
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import typer
from quantecon.markov import DiscreteDP, backward_induction  # type: ignore[import-untyped]

from agents.mdp import MDP
from agents.mdp import plan as mdp_plan
from agents.mdp.grid import Problem
from agents.mdp.matrices import matrices
from motor_envs.lab import rollouts
from motor_envs.lab.seeds import base_seed

CONDITIONS: dict[str, dict[str, Any]] = {
    "two peaks": {"jump_probs": (0, 0.5, 0.5)},
    "three peaks": {"jump_probs": (0.2, 0.1, 0.7)},
    "late": {"jump_probs": (0.1, 0.1, 0.8)},
    "early": {"jump_probs": (0.1, 0.1, 0.8), "jump_time": 0.0},
}
SEED = base_seed(1, "evaluation")
STEP_AT_350_MS = 7


def timed(job: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return job(*arguments), time.process_time() - start


def measure(name: str, resolution: float, trials: int) -> None:
    env = gym.make("motor_envs:TargetJump-v0", **CONDITIONS[name])
    agent, solving = timed(MDP(env, resolution=resolution).learn)
    task = rollouts.task_of(env)
    (cost, success), scoring = timed(rollouts.outcomes, agent, task, trials, SEED)
    x = rollouts.paths(agent, task, 1000, SEED)[STEP_AT_350_MS, :, 0].mean()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{name:12} resolution {resolution:<4} hits {success.mean():.2%}  "
        f"cost {cost.mean():.2f} ± {cost.std() / trials**0.5:.2f}  x at 350 ms {100 * x:.2f} cm  "
        f"solve {solving:.2f} s  score {scoring:.1f} s  peak so far {peak:.0f} MB",
        flush=True,
    )


def race_quantecon(resolution: float) -> None:
    problem = Problem.of(gym.make("motor_envs:TargetJump-v0").get_wrapper_attr("model")())
    mdp_plan.cache.clear()
    values, building = timed(mdp_plan.after_jump, problem, resolution)
    ours, own_time = timed(values.at, 0)
    full = matrices(values.stage)
    with warnings.catch_warnings(action="ignore"):  # that an undiscounted problem must be finite
        general = DiscreteDP(-full.costs, full.transitions, 1, full.states, full.commands)
    backward_induction(general, 1)  # compiles
    (theirs, _), their_time = timed(backward_induction, general, problem.steps, -full.final_costs)
    print(
        f"{ours.size:,} states, {len(full.costs):,} rows: QuantEcon {their_time:.3f} s, "
        f"MDP {own_time:.4f} s ({their_time / own_time:.0f}×) after {building:.4f} s on its grid; "
        f"values differ by at most {np.abs(ours.ravel() + theirs[0, :-2]).max():.1e}"
    )


def main(conditions: bool = True, refinement: bool = True, quantecon: bool = True) -> None:
    measure("early", mdp_plan.COARSEST, 1)  # compiles
    for name in CONDITIONS if conditions else ():
        measure(name, 1, 100_000)
    for resolution in (0.6, 0.8, 1, 1.3, 1.6) if refinement else ():
        for name in ("two peaks", "three peaks"):
            measure(name, resolution, 20_000)
    if quantecon:
        race_quantecon(0.3)


if __name__ == "__main__":
    typer.run(main)
