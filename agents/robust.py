"""A gain that is mean-square stable across bounds on the parameters (Pang et al., Remark 2).

The gain descends the plants' mean log cost. A discount keeps the cost of an unstable gain finite,
and is withdrawn as the gain improves. The search is local, and its check is on a grid.
"""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agents.base import Array
from agents.blas import one_thread
from agents.checks import count
from agents.policy_iteration import closing, drift_of, growth, states
from agents.quadratic import congruence, smat, svec
from agents.regulator import matrix, step_cost

Bounds = Mapping[str, tuple[float, float]]

LARGEST_GRID = 20_000
ROUNDS = 300  # of tightening the discount
DESCENTS = 5  # in each round


class Check(NamedTuple):
    """What is known of a gain: its worst case on a grid, and nothing between the grid's points."""

    gain: Array
    growth: float  # of the mean square: a second, or a step if the model is sampled
    worst: dict[str, float]  # the parameters at which it grows fastest
    plants: int  # on the grid

    @property
    def stable(self) -> bool:
        return self.growth < 0


class NoGainFound(ValueError):
    """The search failed. That is no proof that no gain exists."""


def check_gain(
    gain: ArrayLike, model: Callable[..., Any], bounds: Bounds, points: int = 3
) -> Check:
    """Test u = -Kx at `points` even values of each parameter; 2 tests the corners alone.

    `model(**parameters)` has A and B, and any noise as `g` (dx = (Ax + Bu) dt + Σ g[k] u[k] dw[k])
    or, for a held command, as `W` (x' ~ N(Ax + Bu, Σ u[k]² W[k])). `signal` scales the noise.
    """
    grid, drifts = _plants(model, bounds, points)
    n = states(drifts)
    return _check(matrix("gain", gain, (states(drifts.mT) - n, n)), grid, drifts)


@one_thread()
def robust_gain(
    model: Callable[..., Any], bounds: Bounds, Q: ArrayLike, R: ArrayLike, points: int = 3
) -> Check:
    """A gain that passes `check_gain`, with a low cost for Q and R. Else raise NoGainFound."""
    grid, drifts = _plants(model, bounds, points)
    n = states(drifts)
    cost = step_cost(Q, R, 1.0, n, states(drifts.mT) - n)
    if np.linalg.eigvalsh(cost)[0] <= 0:
        raise ValueError("Q must be positive definite, so that no unstable mode is free")
    gain = np.zeros((len(cost) - n, n))
    # Design on the plants that have been the worst so far: usually a few corners.
    hard: list[int] = []
    while True:
        found = _check(gain, grid, drifts)
        if hard and found.stable:
            return found
        if (worst := grid.index(found.worst)) in hard:
            raise NoGainFound(
                f"no mean-square stable gain was found: with the last one tried, the mean "
                f"square grows at the rate {found.growth:.3g} at {found.worst}. Narrow the "
                "bounds, or shorten the step if the model is sampled"
            )
        hard.append(worst)
        gain = _stabilise(drifts[hard], cost, gain)


def _stabilise(drifts: Array, cost: Array, gain: Array) -> Array:
    """A gain that is stable for all `drifts`, or the one at which progress stopped."""
    identity = congruence(np.eye(gain.shape[1], len(cost)))
    pace = np.abs(np.linalg.eigvals(closing(gain) @ drifts)).max() or 1.0
    discount = max(growth(drifts, gain).max() + pace / 100, 0)
    for _ in range(ROUNDS):
        for _ in range(DESCENTS):
            gain = _descend(drifts - discount * identity, cost, gain)
        rate = growth(drifts, gain).max()
        if discount == 0 or discount - rate < 1e-9 * pace:
            break
        discount = max(0.7 * discount + 0.3 * rate, 0)
    return gain


def _descend(drifts: Array, cost: Array, gain: Array) -> Array:
    """Policy improvement for several plants at once, shortened until it lowers their cost."""
    n = gain.shape[1]
    score, P, visits = _score(drifts, cost, gain)
    G = smat((drifts @ svec(P)[..., None])[..., 0]) + cost
    # Σ (G_uu K - G_ux) visits = 0 makes the gradient vanish.
    curvature = np.einsum("pab,pij->aibj", G[:, n:, n:], visits).reshape(gain.size, gain.size)
    greedy = np.linalg.solve(curvature, (G[:, n:, :n] @ visits).sum(0).ravel())
    for halvings in range(30):
        tried = gain + (greedy.reshape(gain.shape) - gain) / 2**halvings
        if growth(drifts, tried).max() < 0 and _score(drifts, cost, tried)[0] < score:
            return tried
    return gain


def _score(drifts: Array, cost: Array, gain: Array) -> tuple[float, Array, Array]:
    """Σ log(cost) from starts of equal state cost; each plant's P; and its ∫ E[xxᵀ] dt / cost."""
    n, close = gain.shape[1], closing(gain)
    start = svec(np.linalg.inv(cost[:n, :n]).astype(float))
    accumulate = -np.linalg.inv(close @ drifts)
    values = accumulate @ (close @ svec(cost))
    costs = values @ start
    return np.log(costs).sum(), smat(values), smat(start @ accumulate / costs[:, None])


def _check(gain: Array, grid: list[dict[str, float]], drifts: Array) -> Check:
    rates = growth(drifts, gain)
    return Check(gain, float(rates.max()), grid[rates.argmax()], len(grid))


def _plants(
    model: Callable[..., Any], bounds: Bounds, points: int
) -> tuple[list[dict[str, float]], Array]:
    if count("points", points, LARGEST_GRID) < 2 or points ** len(bounds) > LARGEST_GRID:
        raise ValueError(
            f"points must be at least 2 and give at most {LARGEST_GRID:,} plants, "
            f"not {points} for each of {len(bounds)} parameters"
        )
    axes = []
    for name, pair in bounds.items():
        ((low, high),) = matrix(f"the bounds of {name}", pair, (1, 2))
        if low > high:
            raise ValueError(f"the bounds of {name} must be (low, high), not {pair}")
        axes.append(np.unique(np.linspace(low, high, points)).tolist())
    grid = [dict(zip(bounds, values, strict=True)) for values in product(*axes)]
    return grid, np.array([_noisy_drift(model(**parameters)) for parameters in grid])


def _noisy_drift(model: Any) -> Array:
    """θ with its uu block, Σ(P) of eq. 11. For a sampled model, the change over one step."""
    drift = drift_of(model.A, model.B)
    n, m = np.shape(model.B)
    if hasattr(model, "W"):
        drift = congruence(np.hstack([model.A, model.B])) - congruence(np.eye(n, n + m))
        W = np.asarray(model.W)
    else:
        g = matrix("g", getattr(model, "g", np.zeros((m, n))), (m, n))
        W = g[:, :, None] * g[:, None, :]
    squares = np.array([np.diag(row) for row in np.eye(n + m)[n:]])
    return drift + getattr(model, "signal", 1.0) ** 2 * svec(squares).T @ svec(W)
