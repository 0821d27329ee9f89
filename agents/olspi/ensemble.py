"""Algorithm 3 of Pang, Cui & Jiang 2022 as printed: each iteration averages N runs of one policy.

`sample` sums the runs' second moments over M windows, and `update` turns those into a new gain.
Both refuse what they cannot trust; neither alters the printed arithmetic.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agents.base import Agent, Array
from agents.blas import one_thread
from agents.olspi.sampling import GROUPS, Moments, Settings, sample
from agents.policy_iteration import Iteration, evaluate, growth, hamiltonian, improve
from agents.quadratic import smat, svec
from agents.regulator import matrix, step_cost

MORE_DATA = (
    "Raise runs, set windows to a trial's length, or give the runs more time and room (on "
    "ArmReach: dt=0.002, duration=5, max_command=1000, workspace=None, safety_zone=None)"
)


class Uncertain(ValueError):
    """More runs would help."""


def iterate(
    agent: Agent, gain: ArrayLike, Q: ArrayLike, R: ArrayLike, dt: float, **settings: Any
) -> Iteration:
    """Steps 2-4 of Algorithm 3, with the keywords of `Settings`: P̂, Ĝ and the next gain."""
    *tries, last = [{}] if "runs" in settings else [{}, {"runs": 8192}, {"runs": 32_768}]

    def attempt(more: dict[str, int]) -> Iteration:
        return update(sample(agent, gain, Q, R, dt, **settings, **more), gain, Q, R, **settings)

    for more in tries:
        with suppress(Uncertain):
            return attempt(more)
    return attempt(last)


@one_thread()
def update(
    data: Moments, gain: ArrayLike, Q: ArrayLike, R: ArrayLike, **keywords: Any
) -> Iteration:
    """Steps 3 and 4 of Algorithm 3 (eq. 18-20)."""
    n, m = data.shape
    K, cost = matrix("gain", gain, (m, n)), step_cost(Q, R, 1.0, n, m)
    settings, results = Settings(**keywords), []
    for drift in drifts(data):
        if (rate := growth(drift, K)) >= 0:
            raise ValueError(
                f"the evaluation diverges (at {rate:.3g} a second): the gain does not stabilise "
                f"this env, or the data are too few to tell. Pass a stabilising gain. {MORE_DATA}"
            )
        P = evaluate(drift, cost, K, settings.horizon)
        G = hamiltonian(P, drift, cost)
        results.append(Iteration(P, G, improve(G, n)))
    return trusted(results, data, settings.tolerance)


def drifts(data: Moments) -> list[Array]:
    """Φ†Ψ (eq. 16) less its uu block (eq. 19): from all runs, then without each group in turn."""
    n, m = data.shape
    keep = np.ones((n + m, n + m))
    keep[n:, n:] = 0
    Φ, Ψ = data.Φ.sum(0), data.Ψ.sum(0)
    parts = [(Φ, Ψ), *zip(Φ - data.Φ, Ψ - data.Ψ, strict=True)]
    return [(svec(keep)[:, None] > 0) * _fit(*part) for part in parts]


def trusted(results: list[Iteration], data: Moments, tolerance: float) -> Iteration:
    """The first result, if those of the other `drifts` agree with it and its gain is safe."""
    gain, *others = (result.gain for result in results)
    visited = np.diag(smat(data.Φ.sum((0, 1))))[: gain.shape[1]]
    variance = (GROUPS - 1) * np.var(others, axis=0)  # the jackknife's
    error = np.sqrt(variance @ visited / (gain**2 @ visited)).max()
    if not error < tolerance:
        raise Uncertain(f"the new gain's commands are uncertain by {error:.0%}. {MORE_DATA}")
    if growth(_step_drift(data), gain) >= 0:
        raise ValueError(
            "the new gain is not mean-square stable when held for a step. Shorten dt, lengthen "
            'horizon, start from a better gain, or use estimator="trial", which allows for noise'
        )
    return results[0]


def _step_drift(data: Moments) -> Array:
    """The drift with the noise and the hold that eq. 19 ignores. Under eq. 1 its fit is exact."""
    drift = _fit(data.starts.sum(0), data.Ψ.sum(0))
    residuals = data.Ψ - data.starts @ drift
    shared, chance = (residuals.mean(0) ** 2).sum(0), residuals.var(0).sum(0)
    if (shared > 30 * chance + 1e-6 * (data.Ψ.mean(0) ** 2).sum(0)).any():
        raise ValueError("the data do not fit eq. 1: the env is nonlinear, or has a constant force")
    return drift


def _fit(Φ: Array, Ψ: Array) -> Array:
    """Φ†Ψ."""
    norms = np.linalg.norm(Φ, axis=0)
    norms[norms == 0] = 1  # equal norms make the rank independent of the units
    fit, _, rank, _ = np.linalg.lstsq(Φ / norms, Ψ, rcond=1e-9)
    if rank < len(norms):
        raise ValueError(
            f"Assumption 1 fails: Φ has rank {rank} of {len(norms)}, from {len(Φ)} windows. Use "
            "more windows or frequencies, an amplitude that keeps runs in bounds, and a gain "
            f"that stabilises. {MORE_DATA}"
        )
    return fit / norms[:, None]
