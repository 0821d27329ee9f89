"""Todorov's (2005) controller and filter for control-dependent noise, with a delay; compiled.

The state x ends in a 1, and x' = A x + B u + noise of covariance Σ_k u_k² W_k. At step t the
senses show H x + noise for the state `lag` = min(t, delay) steps ago. A Kalman filter estimates
that old state, and the commands sent since carry it to the present: x̂. The command is u = -L x̂.
This equals a filter on the stack of all the delayed states, at the cost of one state.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from agents.base import Array

compiled = njit(cache=True, error_model="numpy")


class Problem(NamedTuple):
    A: Array
    B: Array
    W: Array
    Q: Array  # the price of the state at each step, and at the end
    R: Array
    H: Array
    powers: Array  # of A, from 0 to the delay
    noise: Array  # the variance of each sensed component, by step
    doubt: Array  # the covariance that the filter adds to each step, for what its model lacks
    prior: Array  # the covariance of the start


@compiled
def times(a: Array, b: Array) -> Array:
    """a @ b, which at this size is quicker without BLAS."""
    out = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            factor = a[i, k]
            if factor != 0:
                for j in range(b.shape[1]):
                    out[i, j] += factor * b[k, j]
    return out


@compiled
def add_spread(total: Array, a: Array, inner: Array) -> Array:
    """Add a inner aᵀ to `total`, keeping it exactly symmetric."""
    left = times(a, inner)
    for i in range(len(total)):
        for j in range(i + 1):
            entry = total[i, j]
            for k in range(a.shape[1]):
                entry += left[i, k] * a[j, k]
            total[i, j] = total[j, i] = entry
    return total


@compiled
def spread(a: Array, inner: Array) -> Array:
    return add_spread(np.zeros((len(a), len(a))), a, inner)


@compiled
def inverse(matrix: Array) -> Array:
    """Of a positive semi-definite matrix, by sweeps. What has no variance is left out."""
    out, size = matrix.copy(), len(matrix)
    for k in range(size):
        scale = 1 / out[k, k] if out[k, k] > 0 else 0.0
        out[k, k] = 1
        for j in range(size):
            out[k, j] *= scale
        for i in range(size):
            if i != k:
                factor, out[i, k] = out[i, k], 0
                for j in range(size):
                    out[i, j] -= factor * out[k, j]
    return out


@compiled
def controller(problem: Problem, K: Array, coupled: bool) -> tuple[Array, Array, float]:
    """The best L for the filter K, and a trial's cost: xᵀSx at the start, plus the last result.

    Motor noise costs through the state (S) and through the estimate's error: while it is unseen
    (`blind`), and while the filter works it off (`old`). Unless `coupled`, errors are free.
    """
    A, B, W, Q, R, H, powers, noise, _, _ = problem
    steps, delay, (n, m) = len(K), len(powers) - 1, B.shape
    L, curvature = np.zeros((steps, m, n)), np.zeros((steps, m, m))
    old, blind = np.zeros((steps + delay + 2, n, n)), np.zeros((n, n))
    S, sensing_cost = Q[steps].copy(), 0.0
    for t in range(steps - 1, -1, -1):
        G = add_spread(R.copy(), B.T, S)
        for k in range(m):
            for i in range(n):
                for j in range(n):
                    G[k, k] += W[k, i, j] * (S[i, j] + blind[i, j] + old[t + 1 + delay, i, j])
        gain = times(inverse(G), times(times(B.T, S), A))
        S = add_spread(add_spread(Q[t].copy(), A.T, S), gain.T, -G)
        L[t], curvature[t] = gain, G
        if not coupled:
            continue
        blind = np.zeros((n, n))
        for j in range(min(delay, steps - t)):
            add_spread(blind, times(L[t + j], powers[j]).T, curvature[t + j])
        after = spread(A.T, old[t + 1]) if t >= delay else old[t + 1].copy()
        add_spread(after, times(gain, powers[min(t, delay)]).T, G)
        add_spread(old[t], (np.eye(n) - times(K[t], H)).T, after)
        misled = spread(K[t].T, after)
        for i in range(len(H)):
            sensing_cost += misled[i, i] * noise[t, i]
    return L, S, sensing_cost


@compiled
def estimator(problem: Problem, L: Array, start: Array) -> tuple[Array, Array]:
    """The best filter K for the controller L, and the precision of each step's surprise."""
    A, B, W, _, _, H, powers, noise, doubt, prior = problem
    steps, delay, (p, n) = len(L), len(powers) - 1, H.shape
    K, precision = np.zeros((steps, n, p)), np.zeros((steps, p, p))
    effort = np.zeros((steps, len(W), len(W)))  # E[u uᵀ]
    error, moment = prior.copy(), np.outer(start, start)  # of the old estimate; E[x̂ x̂ᵀ]
    for t in range(steps):
        blur = np.diag(noise[t])
        surprise = add_spread(blur.copy(), H, error)
        weight = inverse(surprise)
        gain = times(times(error, H.T), weight)
        K[t], precision[t] = gain, weight
        error = add_spread(spread(gain, blur), np.eye(n) - times(gain, H), error)
        # The prior is wide so that any start is believed, not because this one varies.
        add_spread(moment, times(powers[min(t, delay)], gain), surprise if t else blur)
        add_spread(effort[t], L[t], moment)
        moment = spread(A - times(B, L[t]), moment)
        if t >= delay:
            error = add_spread(doubt.copy(), A, error)
            for k in range(len(W)):
                error += effort[t - delay, k, k] * W[k]
    return K, precision


@compiled
def evidence(
    problem: Problem, push: Array, K: Array, precision: Array, surprises: Array, features: Array
) -> Array:
    """[J | g], where the error δ of the field's weights that explains the surprises has J δ = g.

    A force δ·features acts through `push`. Its trace in the estimate's error passes through the
    filter as any error does, and shows in the surprises: a prediction-error method.
    """
    A, H, delay = problem.A, problem.H, len(problem.powers) - 1
    (n, m), count = push.shape, features.shape[1]
    trace = np.zeros((n, m * count))
    both, total = np.zeros((m * count + 1, len(H))), np.zeros((m * count + 1, m * count + 1))
    for t in range(delay + 1, len(surprises)):
        trace = times(A, trace)
        for i in range(n):
            for j in range(m * count):
                trace[i, j] += push[i, j // count] * features[t - 1, j % count]
        shown = times(H, trace)
        for i in range(len(H)):
            both[-1, i] = surprises[t, i]
            for j in range(m * count):
                both[j, i] = shown[i, j]
        add_spread(total, both, precision[t])
        trace -= times(K[t], shown)
    return total[:-1]
