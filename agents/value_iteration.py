"""Value iteration in continuous time, which needs no stabilising gain (Pang et al., Remark 3).

From P = 0, dP/ds = min over K of H(G(P), K) rises to the solution of the Riccati equation.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from agents.base import Array
from agents.blas import one_thread
from agents.olspi.ensemble import drifts, trusted
from agents.olspi.sampling import Moments, Settings
from agents.policy_iteration import (
    Iteration,
    closing,
    growth,
    hamiltonian,
    improve,
    problem,
    states,
)
from agents.quadratic import smat, svec
from agents.regulator import step_cost

FIRST_STEP = 1e-9  # seconds; steps double from here
MOST_STEPS = 2000
RUNAWAY = 1e100
TOLERANCE = 1e-8


@one_thread()
def value_iteration(A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike) -> Iteration:
    """P*, G(P*) and K* of a known plant."""
    return _solve(*problem(A, B, Q, R))


@one_thread()
def value_iteration_from(ensembles: Sequence[Moments], Q: ArrayLike, R: ArrayLike) -> Iteration:
    """The same from one or more results of `ensemble.sample`, under any gains."""
    if len({data.shape for data in ensembles}) != 1:
        raise ValueError("give one or more ensembles, all of the same env")
    data = Moments(*(np.concatenate(part, axis=1) for part in zip(*ensembles, strict=True)))
    cost = step_cost(Q, R, 1.0, *data.shape)
    return trusted([_solve(drift, cost) for drift in drifts(data)], data, Settings.tolerance)


def _solve(drift: Array, cost: Array) -> Iteration:
    """Follow the flow by linearly implicit Euler steps, which stiffness does not slow."""
    n = states(drift)
    P = np.zeros((n, n))
    step = FIRST_STEP
    for _ in range(MOST_STEPS):
        G = hamiltonian(P, drift, cost)
        gain = improve(G, n)
        close, rate = closing(gain), float(growth(drift, gain))
        # A step that outlasts the growth of an unstable mode would overshoot.
        step = min(2 * step, 0.5 / rate if rate > 0 else RUNAWAY)
        implicit = np.eye(len(close)) / step - close @ drift
        change = smat(np.linalg.solve(implicit, close @ svec(G)).astype(float))
        if -rate * step > 1 and np.abs(change).max() <= TOLERANCE * np.abs(P).max():
            return Iteration(P, G, gain)
        P = P + change
        if not np.abs(P).max() < RUNAWAY:
            break
    raise ValueError(
        "value iteration reached no stabilising gain: the commands cannot stabilise the plant, "
        "Q overlooks an unstable mode, or the data are too few"
    )
