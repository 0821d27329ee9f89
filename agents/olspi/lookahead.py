"""Least-squares policy iteration on sampled steps (Pang et al. 2022, section 2.4).

For a linear plant whose noise is additive or proportional to the command, and any symmetric P,

    E[x'ᵀ P x' | z] = zᵀ θ(P) z + constant,    z = (x, u),

with θ linear in P: eq. 12, for a command that is held over the step. One regression of
svec(x'x'ᵀ) on svec(zzᵀ) gives the whole map P ↦ θ(P), whichever policies made the data.

The steps are dealt into folds. Every result is a stack: first the estimate from all the data,
then one with each fold left out, whose scatter gives its standard error (the jackknife).
"""

from typing import NamedTuple

import numpy as np

from agents.base import Array
from agents.quadratic import congruence, features, form, smat, svec

FOLDS = 8
RIDGE = 1e-12  # features that never varied get a coefficient of zero


def moments(z: Array, following: Array, weights: Array, first_fold: int = 0) -> Array:
    """Each fold's normal equations [ΦᵀWΦ, ΦᵀWΨ] (eq. 13), for each row of `weights`.

    The moments of several trials add up, so the data take a fixed amount of memory. Φ begins
    with z itself, so that a constant force can be told from a change of system.
    """
    regressors = np.column_stack([z, features(z), np.ones(len(z))])
    both = np.hstack([regressors, features(following)])
    folds = [slice((fold - first_fold) % FOLDS, None, FOLDS) for fold in range(FOLDS)]
    return np.stack([regressors[i].T * weights[:, None, i] @ both[i] for i in folds], axis=1)


def variance(stack: Array) -> Array:
    """The jackknife variance of stack[0]."""
    return (FOLDS - 1) * stack[1:].var(axis=0)


class Step(NamedTuple):
    gain: Array | None  # None if no step is stable
    curvature: Array  # the cost of a unit error in each command
    at_stake: float  # the cost of the greedy change and of its error, over the states seen


class Lookahead:
    """The estimated map P ↦ θ(P), and what it says of a gain K for the step cost zᵀ cost z.

    Of the weightings in `moments`, it uses the one that best predicts the next state's cost.
    """

    def __init__(self, moments: Array, cost: Array, states: int) -> None:
        moments = moments[..., len(cost) :, len(cost) :]  # u = -Kx has no use for linear terms
        self.unknowns = moments.shape[2]
        fits = [_fit(folds) for folds in moments]
        gram = moments[-1, ..., : self.unknowns].sum(axis=0)
        predictions = [fit @ svec(cost[:states, :states]) for fit in fits]
        errors = [form(gram, stack[1:] - stack[0]).mean() for stack in predictions]
        exact = 1e-10 * form(gram, predictions[0][0])  # without noise, keep to the first
        self.weighting = int(np.argmin(np.maximum(errors, exact)))
        self.theta = fits[self.weighting][:, :-1]  # no policy can change the constant
        self.cost = cost

    def growth(self, gain: Array) -> Array:
        """The factor by which the state's second moment grows in a step: stable if under 1."""
        return np.abs(np.linalg.eigvals(_closed_loop(gain) @ self.theta)).max(axis=-1)

    def evaluate(self, gain: Array, discount: float = 1.0) -> Array:
        """G of eq. 19, with the uu block kept, at the equilibrium P = H(G(P), K) of eq. 18."""
        close = _closed_loop(gain)
        theta, step_cost = discount * self.theta, close @ svec(self.cost)
        value = np.linalg.solve(np.eye(len(close)) - close @ theta, step_cost[:, None])
        return self.cost + smat((theta @ value)[..., 0])

    def improve(self, gain: Array, discount: float = 1.0) -> tuple[Array, Array]:
        """The stack of changes that make `gain` greedy (eq. 20), and the G_uu that they divide by.

        Eq. 20 is a Newton step, which a G_uu that errs low would send far astray. So θ_uu is made
        positive semidefinite, as the true one is, and raised by its standard error. That shortens
        the step and leaves its fixed point where it was.
        """
        n = gain.shape[1]
        action_value = self.evaluate(gain, discount)
        uu, effort = action_value[:, n:, n:], self.cost[n:, n:]
        values, vectors = np.linalg.eigh(uu[0] - effort)
        curvature = effort + vectors * np.maximum(values, 0) @ vectors.T
        curvature += np.diag(np.sqrt(np.diag(variance(uu))))
        return np.linalg.inv(curvature) @ (action_value[:, n:, :n] - uu @ gain), curvature

    def step(self, gain: Array, growth: Array, visited: Array, earlier: Array, hold: Array) -> Step:
        """Towards the greedy gain, as far as the data can be trusted. `visited` is their Σ xxᵀ.

        The states in `hold` vote for the `earlier` gain. They win only along directions that the
        data hardly visit, such as across a channel, where the greedy gain is unstable outside.
        """
        # Optimism: over a short enough horizon, even a doubtful gain has a finite value.
        discount = 1.0 if growth.max() < 1 else 0.95 / growth.max()
        change, curvature = self.improve(gain, discount)
        curvature = np.diag(curvature)
        if hold.any():
            change = change @ visited + (earlier - gain) @ hold
            change = change @ np.linalg.pinv(visited + hold, 1e-14)
        # The change and its standard error, both as costs over the states seen.
        signal = form(visited, change[0]) @ curvature
        noise = (FOLDS - 1) * form(visited, change[1:] - change[0]).mean(0) @ curvature
        trust = signal / (signal + noise) if signal > 0 else 0.0
        steps = (gain + trust / shrink * change[0] for shrink in (1, 2, 4, 8))
        stable = next((step for step in steps if self.growth(step).max() < 1), None)
        return Step(stable, curvature, float(signal + noise))


def solve(equations: Array, total: Array) -> Array:
    """The least-squares solutions Φ†Ψ (eq. 16) of `equations`, which are parts of `total`."""
    size = total.shape[-2]
    # Scaling each feature to unit size makes the ridge and the rounding blind to units.
    scale = np.sqrt(np.diagonal(total, axis1=-2, axis2=-1))[..., None]
    scale[scale == 0] = 1
    gram = equations[..., :size] / (scale * scale.swapaxes(-1, -2)) + RIDGE * np.eye(size)
    return np.linalg.solve(gram, equations[..., size:] / scale) / scale


def _fit(folds: Array) -> Array:
    total = folds.sum(axis=0)
    return solve(np.concatenate([[total], total - folds]), total)


def _closed_loop(gain: Array) -> Array:
    """The matrix of G ↦ H(G, K) = [I, -Kᵀ] G [I, -Kᵀ]ᵀ."""
    return congruence(np.vstack([np.eye(gain.shape[1]), -gain]))
