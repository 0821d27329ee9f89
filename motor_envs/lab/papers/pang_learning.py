"""Algorithm 3 on sampled reaches in each field: the learnt gains, and Fig. 5 and 9."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from agents.olspi import OLSPI
from agents.olspi.sampling import sample
from agents.policy_iteration import policy_iteration
from motor_envs.lab import plots
from motor_envs.lab.papers import pang_printed as printed
from motor_envs.lab.papers.claims import Claim, relative_error
from motor_envs.lab.papers.pang_theory import Q, R, arm, optimal_gain
from motor_envs.lab.report import Picture
from motor_envs.lab.seeds import base_seed
from motor_envs.lab.tables import pd
from motor_envs.physics.checks import Array

# The paper's first gain is stable only for a short hold, and its tripled gains ask for 240 N.
HOLD: dict[str, Any] = {"dt": 0.002, "max_command": 1000, "workspace": None}
ROOM: dict[str, Any] = HOLD | {"duration": 5, "safety_zone": None}
ITERATIONS = 30


class Course(NamedTuple):
    gains: Array  # the first, and one after each iteration
    G_errors: Array


Courses = dict[str, list[Course]]  # by field, one for each seed


def learn(seed: int, quick: bool) -> Courses:
    """The VF and DF start from the gain learnt in the NF, changed as in §3.2 and §3.3."""
    # Once converged, the error depends on the last ensemble alone, so that one is the largest.
    sizes = [256 if quick else 512] * (ITERATIONS - 1) + [4096 if quick else 8192]
    courses: Courses = {"NF": [], "VF": [], "DF": []}
    for run in range(1 if quick else 5):
        courses["NF"].append(_course("NF", printed.FIRST_GAIN, sizes, base_seed(seed, "NF", run)))
        learnt = courses["NF"][-1].gains[-1]
        for field, first in (
            ("VF", 3 * learnt),
            ("DF", learnt + 600 * np.outer([1, 0], np.eye(6)[0])),
        ):
            courses[field].append(_course(field, first, sizes, base_seed(seed, field, run)))
    return courses


def _agent(field: str, gain: Array, seed: int, **keywords: Any) -> OLSPI:
    return OLSPI(gym.make(f"ArmReach-{field}-v0", **ROOM, **keywords), gain, "ensemble", seed=seed)


def _course(field: str, first: Array, sizes: list[int], seed: int) -> Course:
    agent, (A, B, *_) = _agent(field, first, seed), arm(field)
    gains, G_errors = [first], []
    for runs in sizes:
        agent.learn(1, runs=runs, tolerance=np.inf)
        assert agent.evaluation is not None
        true_G = policy_iteration(A, B, Q, R, gains[-1], 1)[0].G
        G_errors.append(relative_error(agent.evaluation.G, true_G))
        gains.append(agent.gain)
    return Course(np.array(gains), np.array(G_errors))


def gain_table(courses: Courses) -> pd.DataFrame:
    rows = [
        (field, f"{name}, {axis}", *(f"{entry:.2f}" for entry in row))
        for field, runs in courses.items()
        for name, gain in (
            ("learnt", runs[0].gains[-1]),
            ("K*", optimal_gain(field)),
            ("printed K*", printed.OPTIMAL_GAINS[field]),
        )
        for axis, row in zip("xy", gain, strict=True)
    ]
    return pd.DataFrame(rows, columns=["field", "gain", "px", "py", "vx", "vy", "ax", "ay"])


def estimation_figure(courses: Courses, field: str, number: int) -> Picture:
    figure, ((G_axes, gain_axes),) = plots.panels(1, 2, (8, 3))
    for course in courses[field]:
        G_axes.plot(range(1, ITERATIONS + 1), 100 * course.G_errors, color=plots.BLUE, linewidth=1)
        errors = [100 * relative_error(gain, optimal_gain(field)) for gain in course.gains]
        gain_axes.semilogy(errors, color=plots.BLUE, linewidth=1)
    G_axes.set(xlabel="iteration", ylabel="error of the estimate of G (%)", ylim=(0, None))
    gain_axes.set(xlabel="iteration", ylabel="error of the gain (%)")
    gain_axes.yaxis.set_major_formatter("{x:g}")
    caption = f"Fig. {number}. Sampling errors in the {field}, a line for each seed."
    return Picture(f"pang-{number}", figure, caption)


def claims(courses: Courses, seed: int) -> Iterator[Claim]:
    final = {
        field: float(np.median([relative_error(c.gains[-1], optimal_gain(field)) for c in runs]))
        for field, runs in courses.items()
    }
    for field, published in printed.GAIN_ERRORS.items():
        yield Claim(
            f"After 30 iterations in the {field}, the gain is near K*",
            f"{published:.1%} off, from perturbed exact moments",
            f"{final[field]:.2%} off, from samples",
            final[field] <= published,
            "the median error over seeds is at most the paper's",
            "Too few runs were sampled.",
        )
    for field, published in printed.LARGEST_G_ERRORS.items():
        largest = max(course.G_errors.max() for course in courses[field])
        yield Claim(
            f"In the {field}, the estimate of G errs as much as published while learning succeeds",
            f"errors of up to {published:.0%}",
            f"errors of up to {largest:.0%}",
            largest >= published / 2 and final[field] < 0.02,
            "errors of at least half that size occur, and the gain still ends within 2%",
            "Sampling gives smaller errors than the noise that the paper adds to exact moments, so "
            "robustness to errors of this size is not put to the test.",
        )
    agent = _agent("NF", optimal_gain("NF"), seed, normalize=False)
    Φ = sample(agent, agent.gain, Q, R, HOLD["dt"], runs=64, amplitude=1e-12).starts.sum(axis=0)
    rank = np.linalg.matrix_rank(Φ / np.linalg.norm(Φ, axis=0), rtol=1e-9)
    yield Claim(
        "§4.3: motor noise alone is not enough to learn from",
        "Assumption 1 cannot hold",
        f"Φ has rank {rank} of {Φ.shape[1]}",
        rank < Φ.shape[1],
        "with no exploration, Φ loses rank",
    )
