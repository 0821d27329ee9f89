"""A discounted HJB equation, solved by collocation: Simpkins et al., eq. 16-31.

For dx = (a(x) + B u) dt + C(x) dω and the cost rate q(x) + ½‖u‖², the best control is π = -Bᵀv_x,
where

    ζ v = q + aᵀv_x + ½ tr(C Cᵀ v_xx) - ½‖π‖².

With v = φᵀw this is R w = q - ½‖π‖² at each state (eq. 23-25), solved by least squares.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from agents.base import Array
from agents.blas import one_thread
from agents.fas.features import Features

RIDGE = 1e-11  # of each feature's own sum of squares: the features are not independent
MAX_ITERATIONS = 100
SETTLED = 1e-3  # a change in the error, as a share of it
EXACT = 1e-14  # an error that is only rounding and the ridge
EXPLODED = 1e8


class DivergenceError(ValueError):
    """The settings give no usable solution."""


class Problem(Protocol):
    """The methods take states by row."""

    @property
    def discount(self) -> float:
        """ζ."""

    @property
    def control(self) -> Array:
        """B."""

    def cost(self, x: Array) -> Array:
        """q."""

    def drift(self, x: Array) -> Array:
        """a."""

    def noise(self, x: Array) -> Array:
        """C, by independent noise, row and component."""


@dataclass(frozen=True)
class Solution:
    """A value function. `errors` has eq. 29 after each iteration, over the mean of q²."""

    problem: Problem
    features: Features
    weights: Array
    errors: Array

    def policy(self, x: Array) -> Array:
        """Eq. 17."""
        with one_thread():
            return -self.features.gradient(x, self.weights) @ self.problem.control

    def residual(self, x: Array) -> float:
        """The RMS of the HJB equation's residual at the states x, over the RMS of q."""
        with one_thread():
            return _Equations(self.problem, self.features, x).error(self.weights) ** 0.5


class _Equations:
    """The HJB equation at fixed states."""

    def __init__(self, problem: Problem, features: Features, x: Array) -> None:
        self.q = problem.cost(x)
        self.R = problem.discount * features.values(x) - features.slopes(x, problem.drift(x))
        for column in problem.noise(x):
            self.R -= features.curvatures(x, column) / 2
        controls = [np.broadcast_to(column, x.shape) for column in problem.control.T]
        self.slopes = np.array([features.slopes(x, column) for column in controls])

    def policy(self, weights: Array) -> Array:
        return -self.slopes @ weights

    def z(self, weights: Array) -> Array:
        return self.q - (self.policy(weights) ** 2).sum(0) / 2

    def error(self, weights: Array) -> float:
        return float(np.mean((self.R @ weights - self.z(weights)) ** 2) / np.mean(self.q**2))


def _paper_iteration(equations: _Equations) -> Iterator[Array]:
    """Eq. 28: one pseudo-inverse, with the last policy's whole effect on the right-hand side."""
    fit, weights = _least_squares(equations.R), np.zeros(equations.R.shape[1])
    while True:
        weights = fit(equations.z(weights))
        yield weights


def _policy_iteration(equations: _Equations) -> Iterator[Array]:
    """The value of the last policy: R w - πᵀBᵀv_x = q + ½‖π‖². This is Newton's method."""
    weights = np.zeros(equations.R.shape[1])
    while True:
        policy = equations.policy(weights)
        fit = _least_squares(equations.R - np.einsum("un,unf->nf", policy, equations.slopes))
        weights = fit(equations.q + (policy**2).sum(0) / 2)
        yield weights


SOLVERS = {"policy": _policy_iteration, "paper": _paper_iteration}
_REMEDIES = {
    "policy": "policy iteration overshoots if the discount is tiny beside the feedback gain, or "
    "the features too few: raise the discount, or add gaussians",
    "paper": "the paper's iteration contracts only if the discount is several times the feedback "
    'gain: raise the discount, or use solver="policy"',
}


def solve(problem: Problem, features: Features, x: Array, solver: str = "policy") -> Solution:
    """Iterate from w = 0 at the states x until the error settles (eq. 30, with |de|)."""
    errors = [1.0]  # that of w = 0
    with one_thread():
        equations = _Equations(problem, features, x)
        for weights in SOLVERS[solver](equations):
            errors.append(error := equations.error(weights))
            if error < EXACT or (abs(error - errors[-2]) < SETTLED * error and error < 1):
                break
            if not error < EXPLODED or len(errors) > MAX_ITERATIONS:  # eq. 31
                raise DivergenceError(
                    f"the HJB solve diverged, with a relative Bellman error of {error:.2g} after "
                    f"{len(errors) - 1} iterations at a discount of {problem.discount:g}; "
                    + _REMEDIES[solver]
                )
    return Solution(problem, features, weights, np.array(errors[1:]))


def _least_squares(matrix: Array) -> Callable[[Array], Array]:
    """The map from z to the w that best solves matrix w = z."""
    gram = matrix.T @ matrix
    gram[np.diag_indices_from(gram)] *= 1 + RIDGE
    factor = cho_factor(gram)
    return lambda z: cho_solve(factor, z @ matrix)
