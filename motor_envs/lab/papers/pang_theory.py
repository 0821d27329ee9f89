"""The claims of Pang et al. that the model's matrices settle: gains, Theorem 1, the remarks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_continuous_are

from agents.policy_iteration import policy_iteration
from agents.robust import check_gain, robust_gain
from agents.value_iteration import value_iteration
from motor_envs.lab.papers import pang_printed as printed
from motor_envs.lab.papers.claims import Claim, relative_error
from motor_envs.physics.checks import Array
from motor_envs.physics.sde import LinearSDE
from motor_envs.tasks.reach import PAPER_Q, PAPER_R, Reach

Q, R = np.array(PAPER_Q), np.array(PAPER_R)


def arm(field: str, **parameters: Any) -> LinearSDE:
    return Reach(field=field, **parameters).model().continuous


def optimal_gain(field: str) -> Array:
    """K* of eq. 3."""
    A, B, *_ = arm(field)
    return np.linalg.inv(R) @ B.T @ solve_continuous_are(A, B, Q, R)


def claims(seed: int) -> Iterator[Claim]:
    for field, gain in printed.OPTIMAL_GAINS.items():
        gap = np.abs(optimal_gain(field) - gain).max()
        yield Claim(
            f"The printed K* of the {field} solves eq. 3",
            f"first entry {gain[0][0]}",
            f"first entry {optimal_gain(field)[0, 0]:.3f}; largest gap {gap:.4f}",
            gap <= 0.01,
            "every entry within 0.01, with the field's force divided by the mass",
        )
    yield _theorem_1(seed)

    first = check_gain(
        printed.FIRST_GAIN, partial(arm, "NF", noise=(0, 0)), printed.FIRST_GAIN_BOUNDS
    )
    yield Claim(
        "§3.2: the first gain stabilises every arm within the stated bounds",
        "b from -8 to 12, m from 1 to 1.5, τ from 0.03 to 0.07",
        f"fastest growth {first.growth:+.2f}/s, at b = {first.worst['viscosity']:g}",
        first.stable,
        "stable without noise on a grid of 27 arms",
        "It cannot stabilise b = -8, which is probably a misprint for 8.",
    )
    yield from _remark_2()

    A, B, *_ = arm("DF")
    error = relative_error(value_iteration(A, B, Q, R).gain, optimal_gain("DF"))
    yield Claim(
        "Remark 3: value iteration finds K* in the DF with no stabilising gain",
        "stated",
        f"gain error {error:.0e}",
        error < 0.001,
        "within 0.1%, from the model's matrices",
    )


def _theorem_1(seed: int) -> Claim:
    A, B, *_ = arm("NF")

    def lasting_error(size: float) -> float:
        rng = np.random.default_rng(seed)

        def estimate(_: int, G: Array) -> Array:
            noise = np.triu(rng.uniform(-size, size, G.shape))
            return G * (1 + noise + np.triu(noise, 1).T)

        late = policy_iteration(A, B, Q, R, printed.FIRST_GAIN, 40, estimate)[20:]
        return max(relative_error(step.gain, optimal_gain("NF")) for step in late)

    large, small = lasting_error(0.01), lasting_error(0.001)
    return Claim(
        "Theorem 1: bounded errors in G leave the gain near K*, and nearer as they shrink",
        "proved",
        f"lasting gain errors of {large:.2%} and {small:.3%} for errors of 1% and 0.1% in G",
        large < 0.1 and small < large / 5,
        "under 10%, and at least five times smaller for the smaller error",
    )


def _remark_2() -> Iterator[Claim]:
    noisy, quiet = partial(arm, "DF"), partial(arm, "DF", noise=(0, 0))
    corners = check_gain(printed.ROBUST_GAIN, quiet, printed.ROBUST_BOUNDS, points=2)
    yield Claim(
        "Remark 2: the printed robust gain makes A - BK Hurwitz within the bounds",
        "for all parameters in eq. 26",
        f"fastest growth {corners.growth:+.2g}/s",
        corners.stable,
        "stable without noise at the 16 corners",
    )
    with_noise = check_gain(printed.ROBUST_GAIN, noisy, printed.ROBUST_BOUNDS, points=2)
    ours = robust_gain(noisy, printed.ROBUST_BOUNDS, Q, R)
    yield Claim(
        "Remark 2: that gain stabilises the hand under the paper's own noise",
        "stabilises the hand",
        f"the mean square grows at up to {with_noise.growth:+.3g}/s",
        with_noise.stable,
        "mean-square stable at the 16 corners",
        "Its large force gains amplify control-dependent noise. agents.robust finds a gain that "
        f"is mean-square stable on a grid of {ours.plants} arms.",
    )
