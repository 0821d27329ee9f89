"""Checks on what defines a regulator: the cost weights, the time step and a gain."""

import numpy as np
from numpy.typing import ArrayLike

from agents.base import Array
from agents.checks import positive


def matrix(name: str, value: ArrayLike, shape: tuple[int, int]) -> Array:
    """A finite copy of `value`. A number or a flat list serves for a matrix of one row."""
    try:
        result = np.array(value, dtype=float, ndmin=2)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must be a matrix of numbers, not {value!r}") from error
    if result.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {np.shape(value)}")
    if not np.isfinite(result).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return result


def step_cost(Q: ArrayLike, R: ArrayLike, dt: float, states: int, commands: int) -> Array:
    """dt (Q ⊕ R), the cost of a step as a quadratic form in (x, u).

    Summed over a trial, the trapezoid rule differs from this only at the two ends, so the two
    have the same optimal gain.
    """
    dt = positive("dt", dt)
    cost = np.zeros((states + commands, states + commands))
    cost[:states, :states] = _weight("Q", Q, states, definite=False)
    cost[states:, states:] = _weight("R", R, commands, definite=True)
    return dt * cost


def _weight(name: str, value: ArrayLike, size: int, definite: bool) -> Array:
    weight = matrix(name, value, (size, size))
    rounding = 1e-6 * np.abs(weight).max()  # computed matrices, even in float32, must pass
    if np.abs(weight - weight.T).max() > rounding:
        raise ValueError(f"{name} must be symmetric")
    weight = (weight + weight.T) / 2
    if np.linalg.eigvalsh(weight)[0] <= (0 if definite else -rounding):
        kind = "definite" if definite else "semidefinite and not zero"
        raise ValueError(f"{name} must be positive {kind}")
    return weight
