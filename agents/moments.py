"""Exact optimal control and evaluation of a sampled linear system with control-dependent noise.

The model's step is x' = A x + B u + c + noise, with covariance Σ_k ((signal u_k)² + floor²) W_k,
and costs dt (½ xᵀQx + ½ x'ᵀQx' + uᵀRu). With a 1 appended to x the step is linear, the cost to go
is xᵀPx, and the best command is u = -K x.
"""

from typing import Any

import numpy as np
from scipy.linalg import block_diag

from agents.base import Array


def action_value(step: Any, P: Array) -> Array:
    """H with E[x'ᵀPx' | x, u] = zᵀHz, where x ends in a 1 and z = (x, u)."""
    n, m = step.B.shape
    mean = np.zeros((n + 1, n + 1 + m))
    mean[:n], mean[n, n] = np.column_stack([step.A, step.c, step.B]), 1
    H = mean.T @ P @ mean
    noise_price = np.einsum("kij,ij->k", step.W, P[:n, :n])
    H[n, n] += step.floor**2 * noise_price.sum()
    H[n + 1 :, n + 1 :] += step.signal**2 * np.diag(noise_price)
    return H


def best_gain(H: Array, size: int) -> Array:
    """The K that minimises zᵀHz over u = -K x, for an x of `size`."""
    return np.linalg.pinv(H[size:, size:], hermitian=True) @ H[size:, :size]


def under(gain: Array, H: Array) -> Array:
    """The quadratic form in x that zᵀHz becomes when u = -K x."""
    closed = np.vstack([np.eye(gain.shape[1]), -gain])
    P = closed.T @ H @ closed
    return (P + P.T) / 2


def backward_pass(model: Any, gain: Array | None = None) -> tuple[Array, float]:
    """The gain at each step and a trial's expected cost: the best, or those of a fixed `gain`."""
    half_state_cost = block_diag(model.Q * model.dt / 2, 0)
    cost_now = block_diag(half_state_cost, model.R * model.dt)
    size = len(half_state_cost)
    P, gains = np.zeros((size, size)), []
    for _ in range(model.steps):
        H = cost_now + action_value(model.transition, P + half_state_cost)
        gains.append(best_gain(H, size) if gain is None else gain)
        P = under(gains[-1], H)
    start = np.append(model.start, 1)
    return np.array(gains[::-1]), float(start @ P @ start)


def expected_cost(model: Any, gain: Array) -> float:
    """The exact expected cost of a trial under u = -gain x, without clipping or penalties."""
    return backward_pass(model, np.column_stack([gain, np.zeros(len(gain))]))[1]
