"""Exact and inexact policy iteration in continuous time (Pang, Cui & Jiang 2022, §2.2-2.3).

For dx = (Ax + Bu) dt and z = (x, u), xᵀPx changes at the rate zᵀθ(P)z. A `drift` is the matrix
that takes svec(P) to svec(θ(P)); it can come from a model or from data. A `cost` is Q ⊕ R.
"""

from collections.abc import Callable
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm, solve

from agents.base import Array
from agents.checks import count
from agents.quadratic import congruence, smat, svec
from agents.regulator import matrix, step_cost


class Iteration(NamedTuple):
    P: Array  # the value of the gain that was evaluated
    G: Array  # G(P), or the estimate of it that was used
    gain: Array  # the next gain


def G(P: ArrayLike, A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike) -> Array:
    """[[Q + AᵀP + PA, PB], [BᵀP, R]]."""
    drift, cost = problem(A, B, Q, R)
    return hamiltonian(matrix("P", P, (states(drift),) * 2), drift, cost)


def policy_iteration(
    A: ArrayLike,
    B: ArrayLike,
    Q: ArrayLike,
    R: ArrayLike,
    gain: ArrayLike,
    iterations: int = 20,
    estimate: Callable[[int, Array], ArrayLike] | None = None,
) -> list[Iteration]:
    """Algorithm 1 from a stabilising `gain`; or Algorithm 2, where Ĝᵢ = estimate(i, G(Pᵢ))."""
    drift, cost = problem(A, B, Q, R)
    n = states(drift)
    K = matrix("gain", gain, (len(cost) - n, n))
    history = []
    for i in range(1, count("iterations", iterations) + 1):
        if (rate := growth(drift, K)) >= 0:
            raise ValueError(
                f"gain {i} does not stabilise: A - BK has an eigenvalue of real part {rate / 2:.3g}"
            )
        P = evaluate(drift, cost, K)
        exact = hamiltonian(P, drift, cost)
        used = exact if estimate is None else matrix("Ĝ", estimate(i, exact), exact.shape)
        K = improve(used, n)
        history.append(Iteration(P, used, K))
    return history


def problem(A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike) -> tuple[Array, Array]:
    """The drift and the cost of a checked regulator problem."""
    drift = drift_of(A, B)
    n, m = np.shape(B)
    return drift, step_cost(Q, R, 1.0, n, m)


def drift_of(A: ArrayLike, B: ArrayLike) -> Array:
    """The drift of dx = (Ax + Bu) dt."""
    if np.ndim(B) != 2:
        raise ValueError(f"B must have shape (states, commands), not {np.shape(B)}")
    n, m = np.shape(B)
    dynamics = np.hstack([matrix("A", A, (n, n)), matrix("B", B, (n, m))])
    half = np.eye(n + m, n) @ smat(np.eye(n * (n + 1) // 2)) @ dynamics
    return svec(half + half.mT).T


def states(drift: Array) -> int:
    return isqrt(2 * drift.shape[-1])


def hamiltonian(P: Array, drift: Array, cost: Array) -> Array:
    """G(P) = θ(P) + Q ⊕ R."""
    return smat(drift @ svec(P)) + cost


def closing(gain: Array) -> Array:
    """The matrix that takes svec(G) to svec(H(G, K)), which is zᵀGz at u = -Kx."""
    return congruence(np.vstack([np.eye(gain.shape[1]), -gain]))


def growth(drift: Array, gain: Array) -> Array:
    """The rate at which xxᵀ grows under u = -Kx, for one drift or a stack. Stable if negative."""
    return np.linalg.eigvals(closing(gain) @ drift).real.max(-1)


def evaluate(drift: Array, cost: Array, gain: Array, horizon: float = np.inf) -> Array:
    """P(horizon) for dP/ds = H(G(P), K) and P(0) = 0 (eq. 8). Its limit solves eq. 4."""
    close = closing(gain)
    flow = close @ drift
    limit = np.linalg.solve(flow, -close @ svec(cost)).astype(float)
    return smat(limit if horizon == np.inf else limit - expm(flow * horizon) @ limit)


def improve(G: Array, states: int) -> Array:
    """The gain that minimises zᵀGz (eq. 5)."""
    return solve(G[states:, states:], G[states:, :states])
