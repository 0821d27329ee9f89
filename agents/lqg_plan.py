"""The plan that LQG makes for a field, and what a trial teaches it.

A field is a 2 × 5 array of weights on [px, py, vx, vy, 1]: stiffness, viscosity and bias.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import expm
from threadpoolctl import ThreadpoolController

from agents import lqg_kernels
from agents.base import Array
from agents.lqg_body import SIZE, Body, at_rest

FEATURES = [0, 1, 2, 3, SIZE - 1]
# How strong a field may plausibly be: N/m, N·s/m and N. A reach teaches little about a weight
# unless a field of this size would have been felt.
PLAUSIBLE = np.tile([300.0, 300.0, 15.0, 15.0, 5.0], 2)
# The least doubt of each component in a step, so that perfect senses are always believed.
LEAST_DOUBT = np.diag([1e-14, 1e-14, 1e-12, 1e-12, 1e-10, 1e-10, 0, 0, 0])
_SHIFTS = np.array([at_rest(metre) - at_rest(0 * metre) for metre in np.eye(2)])
ANYWHERE = _SHIFTS.T @ _SHIFTS  # the covariance of the start, before it is seen
FORESIGHT = 0.1  # s, by which the filter has forgotten a sample's noise
MOST_ROUNDS = 100


class Plan(NamedTuple):
    problem: lqg_kernels.Problem
    push: Array  # what a force on the hand does in a step
    L: Array
    K: Array
    precision: Array
    cost: float


# On a busy machine, BLAS threads make a small exponential a hundred times slower.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def _sampled(body: Body, field: Array) -> tuple[Array, Array, Array]:
    """A, B and `push` in a field."""
    drift = np.zeros((SIZE + 4, SIZE + 4))
    drift[:-2, :-2] = body.drift
    drift[2:4, -2:] = per_mass = body.drift[2:4, 4:6]
    drift[2:4, FEATURES] += per_mass @ field
    step = expm(drift * body.dt)[:SIZE]
    return step[:, :SIZE].copy(), step[:, SIZE:-2].copy(), step[:, -2:].copy()


def plan(body: Body, field: Array, start: Array, accuracy: float) -> Plan:
    """Improve the controller and the filter in turn, until the cost changes by under `accuracy`."""
    A, B, push = _sampled(body, field)
    powers = [np.eye(SIZE)]
    for _ in range(body.delay):
        powers.append(A @ powers[-1])
    noise = np.tile(body.noise**2, (len(body.Q) - 1, 1))
    if body.own_senses:
        noise[0] = 0  # it has had time to see where it starts
    H = np.eye(SIZE)[body.components]
    unforeseen = body.doubt**2 / body.dt * push @ push.T + LEAST_DOUBT
    problem = lqg_kernels.Problem(
        A, B, body.W, body.Q, body.R, H, np.array(powers), noise, unforeseen, ANYWHERE + LEAST_DOUBT
    )
    L, S, _ = lqg_kernels.controller(problem, np.zeros((len(noise), SIZE, len(H))), False)
    cost = start @ S @ start
    for _ in range(MOST_ROUNDS):
        K, precision = lqg_kernels.estimator(problem, L, start)
        L, S, sensing_cost = lqg_kernels.controller(problem, K, True)
        before, cost = cost, start @ S @ start + sensing_cost
        if abs(cost - before) <= accuracy * cost:
            break
    return Plan(problem, push, L, K, precision, float(cost))


def field_error(body: Body, used: Plan, estimates: Array, surprises: Array, sent: Array) -> Array:
    """How far the field was from the one planned for, judging by one trial's surprises."""
    A, B, delay = used.problem.A, used.problem.B, body.delay
    # Blame the state that was foreseen. A doubting filter follows the senses' noise, so its fresh
    # estimate foretells the next surprises, and would teach a drag that is not there.
    foreseen, pushes = estimates.copy(), sent[: max(len(sent) - delay, 0)] @ B.T
    for _ in range(round(FORESIGHT / body.dt) if body.doubt and body.noise.any() else 0):
        foreseen[delay + 1 :] = foreseen[delay:-1] @ A.T + pushes[:-1]
    # A force acts over a whole step, so take the state halfway through it.
    features = ((foreseen + foreseen @ A.T) / 2)[:, FEATURES].copy()
    found = lqg_kernels.evidence(
        used.problem, used.push, used.K, used.precision, surprises, features
    )
    information = found[:, :-1] * np.outer(PLAUSIBLE, PLAUSIBLE) + np.eye(len(PLAUSIBLE))
    scaled = lqg_kernels.inverse(information) @ (PLAUSIBLE * found[:, -1])
    return (PLAUSIBLE * scaled).reshape(2, -1)
