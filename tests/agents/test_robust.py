from types import SimpleNamespace

import numpy as np
import pytest

from agents.robust import NoGainFound, check_gain, robust_gain
from motor_envs.tasks.reach import PAPER_Q, PAPER_R, Reach

BOUNDS = {"mass": (0.5, 5), "viscosity": (2, 20), "tau": (0.02, 0.5), "beta": (200, 500)}
PRINTED = [[15854, -17.23, 477.10, -7, 29.76, -270.88], [-11.65, 3.89, -1.43, 4.55, -0.04, 58.57]]


def arm(**parameters):
    return Reach(field="DF", **parameters).model().continuous


def scalar(a=1.0, b=1.0, noise=0.0):
    """Its mean square grows at 2(a - bk) + (noise k)²."""
    return SimpleNamespace(A=[[a]], B=[[b]], g=[[noise]])


def test_the_gain_for_the_papers_bounds_holds_off_the_grid():
    found = robust_gain(arm, BOUNDS, PAPER_Q, PAPER_R)
    assert found.plants == 81
    rng, one, K = np.random.default_rng(0), np.eye(6), found.gain
    inside = [{name: rng.uniform(*pair) for name, pair in BOUNDS.items()} for _ in range(100)]
    rates = []
    for parameters in [found.worst, *inside]:
        A, B, _, g, *_ = arm(**parameters)
        kicks = sum(np.kron(*[np.outer(g[k], K[k])] * 2) for k in range(2))
        flow = np.kron(one, A - B @ K) + np.kron(A - B @ K, one) + kicks  # §2.1
        rates.append(np.linalg.eigvals(flow).real.max())
    assert max(rates) < 0
    assert rates[0] == pytest.approx(found.growth)


def test_the_printed_gain_is_stable_only_without_noise():
    assert check_gain(PRINTED, lambda **p: arm(noise=(0, 0), **p), BOUNDS, points=2).stable
    assert not check_gain(PRINTED, arm, BOUNDS, points=2).stable


def test_the_edge_of_what_is_possible():
    # With unit noise a stabilising k exists if and only if a < 1/2.
    found = robust_gain(lambda a: scalar(a, noise=1), {"a": (-1, 0.49)}, [[1]], [[1]])
    k = found.gain.item()
    assert found.growth == pytest.approx(2 * (0.49 - k) + k**2)
    assert found.stable
    with pytest.raises(NoGainFound, match=r"0\.51"):
        robust_gain(lambda a: scalar(a, noise=1), {"a": (-1, 0.51)}, [[1]], [[1]])


def test_a_command_of_unknown_sign_has_no_gain():
    with pytest.raises(NoGainFound):
        robust_gain(scalar, {"b": (-1, 2)}, [[1]], [[1]])


def test_a_plant_between_the_corners_is_seen_by_a_finer_grid():
    def hump(p):
        return scalar(a=3 - 4 * p**2)

    assert check_gain([[1]], hump, {"p": (-1, 1)}, points=2).stable
    assert check_gain([[1]], hump, {"p": (-1, 1)}).worst == {"p": 0}
    assert robust_gain(hump, {"p": (-1, 1)}, [[1]], [[1]]).gain > 3


def test_a_sampled_model_is_judged_by_the_step():
    def sampled(a):
        return SimpleNamespace(A=[[a]], B=[[1.0]], W=[[[0.1]]], signal=2.0)

    found = robust_gain(sampled, {"a": (0.5, 1.3)}, [[1]], [[1]])
    k = found.gain.item()
    assert found.growth == pytest.approx(max((a - k) ** 2 for a in (0.5, 1.3)) + 0.4 * k**2 - 1)
    assert found.stable


@pytest.mark.parametrize(
    ("bounds", "points", "message"),
    [
        ({"a": (2, 1)}, 3, "low, high"),
        ({"a": (0, np.inf)}, 3, "bounds of a"),
        ({"a": (0, 1)}, 1, "at least 2"),
        ({"a": (0, 1), "b": (1, 2)}, 1000, "at most"),
    ],
)
def test_bad_bounds_are_named(bounds, points, message):
    with pytest.raises(ValueError, match=message):
        robust_gain(scalar, bounds, [[1]], [[1]], points)
