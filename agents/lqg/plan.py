"""The plan that LQG makes for a field: [stiffness | viscosity | bias], of shape 2 × 5."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import expm

from agents.base import Array
from agents.blas import one_thread
from agents.lqg import kernels
from agents.lqg.body import SIZE, Body, at_rest

FEATURES = [0, 1, 2, 3, SIZE - 1]
# The least doubt of each component in a step, so that perfect senses are always believed.
LEAST_DOUBT = np.diag([1e-14, 1e-14, 1e-12, 1e-12, 1e-10, 1e-10, 0, 0, 0])
_SHIFTS = np.array([at_rest(metre) - at_rest(0 * metre) for metre in np.eye(2)])
ANYWHERE = _SHIFTS.T @ _SHIFTS  # the covariance of the start, before it is seen
MOST_ROUNDS = 100


class Plan(NamedTuple):
    problem: kernels.Problem
    push: Array  # what a force on the hand does in a step
    L: Array
    K: Array
    precision: Array
    cost: float


@one_thread()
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
    prior = LEAST_DOUBT + (ANYWHERE if body.sees_position else 0)
    problem = kernels.Problem(
        A, B, body.W, body.Q, body.R, H, np.array(powers), noise, unforeseen, prior
    )
    L, S, _ = kernels.controller(problem, np.zeros((len(noise), SIZE, len(H))), False)
    cost = start @ S @ start
    for _ in range(MOST_ROUNDS):
        K, precision = kernels.estimator(problem, L, start)
        L, S, sensing_cost = kernels.controller(problem, K, True)
        before, cost = cost, start @ S @ start + sensing_cost
        if abs(cost - before) <= accuracy * cost:
            break
    return Plan(problem, push, L, K, precision, float(cost))
