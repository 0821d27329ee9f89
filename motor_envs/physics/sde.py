"""The exact sampler of a linear SDE whose noise grows with the command.

In Itô's convention, with one Brownian motion for each component u_k of the command,

    dx = (A x + B u + c) dt + Σ_k g_k sqrt((signal u_k)² + floor²) dw_k.

While u is held the noise is additive, so the state a time dt later is Gaussian, with

    mean        e^(A dt) x + ∫ e^(A s) ds (B u + c)
    covariance  Σ_k ((signal u_k)² + floor²) W_k,   W_k = ∫ e^(A s) g_k g_kᵀ e^(Aᵀ s) ds.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from scipy.linalg import expm
from threadpoolctl import ThreadpoolController

from motor_envs.physics.checks import Array
from motor_envs.physics.records import Record, Records, record
from motor_envs.physics.simd import (
    WIDE,
    Pack,
    add_scaled,
    bits_unlike,
    entry,
    repeated,
    store,
    take_lowest,
)

# The share of any component's one-step variance that may be dropped to save random draws.
VARIANCE_TOLERANCE = 0.04
# The most that unstable dynamics may multiply the state by in one step.
MOST_GROWTH = 1e6
USUAL_DRAWS = 2  # for each Brownian motion
NO_FIELD = 0  # the place in every bank of the plant on its own
# A pack holds one component of RUN lanes that share a field, or else WIDTH components of one lane.
RUN = 32 if WIDE else 16  # four registers; a block is a whole number of runs
WIDTH = 8
Place = tuple[int, Any, bool]  # a pack's first component and lane, and whether it is a run


class LinearSDE(NamedTuple):
    A: Array
    B: Array
    c: Array
    g: Array  # one row for each Brownian motion
    signal: float
    floor: float


class Transition(NamedTuple):
    """One step: x' ~ N(A x + B u + c, Σ_k ((signal u_k)² + floor²) W[k])."""

    A: Array
    B: Array
    c: Array
    W: Array
    signal: float
    floor: float


# On a busy machine, BLAS threads make these small exponentials a hundred times slower.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def discretise(sde: LinearSDE, dt: float) -> Transition:
    """The exact moments of one step under a held command."""
    n, m = sde.B.shape
    if np.linalg.eigvals(sde.A).real.max() * dt > math.log(MOST_GROWTH):
        raise ValueError(
            f"the field is so unstable that the state grows over {MOST_GROWTH:,.0f}-fold "
            f"in one step of {dt:g} s: weaken it or shorten dt"
        )
    held = np.zeros((n + m + 1, n + m + 1))
    held[:n] = np.column_stack([sde.A, sde.B, sde.c])
    mean = expm(held * dt)[:n]
    spread = np.array([_covariance(sde.A, g, dt) for g in sde.g])
    return Transition(mean[:, :n], mean[:, n:-1], mean[:, -1], spread, sde.signal, sde.floor)


def _covariance(A: Array, g: Array, dt: float) -> Array:
    """W by Van Loan's method, on a step short enough to keep e^(-A h) tame, then doubled up."""
    n = len(A)
    doublings = max(0, math.ceil(math.log2(np.linalg.norm(A, 1) * dt)))
    joint = np.zeros((2 * n, 2 * n))
    joint[:n, :n], joint[:n, n:], joint[n:, n:] = -A, np.outer(g, g), A.T
    exponential = expm(joint * dt / 2**doublings)
    flow = exponential[n:, n:].T
    W = flow @ exponential[:n, n:]
    for _ in range(doublings):
        W, flow = W + flow @ W @ flow.T, flow @ flow
    return (W + W.T) / 2


def _noise_directions(W: Array) -> Array:
    """Rows L with LᵀL = W, the most important first.

    They are the principal axes of the correlations, as the components' units differ.
    """
    sd = np.sqrt(np.diag(W).clip(min=0))
    divisor = np.where(sd > 0, sd, 1)
    strengths, axes = np.linalg.eigh(W / np.outer(divisor, divisor))
    # LAPACK may return either sign, and a seed should give the same reach on every machine.
    axes *= np.copysign(1, np.exp(np.arange(len(W))) @ axes)
    return (axes * np.sqrt(strengths.clip(min=0))).T[::-1] * sd


def sampler(step: Transition) -> Records:
    """What `advance` needs to draw from `step`, with as few draws as the tolerance allows."""
    directions = np.stack([_noise_directions(W) for W in step.W], axis=1)
    kept = np.cumsum(directions**2, axis=0)
    enough = (kept >= (1 - VARIANCE_TOLERANCE) * kept[-1]).all(axis=(1, 2))
    draws = np.argmax(enough) + 1
    directions[draws:] = 0  # a neighbouring lane may draw more
    widen = np.eye(len(step.A), -(-len(step.A) // WIDTH) * WIDTH)
    return record(
        A=step.A.T @ widen,  # by column, as are B and the directions
        B=step.B.T @ widen,
        c=step.c @ widen,
        directions=directions @ widen,
        signal=step.signal,
        floor=step.floor,
        draws=draws,
    )


def advance(bank: Records, block: Record, desk: Record, lanes: range) -> None:
    """Draw the next state of each lane: the linear plants' `Plant.advance`."""
    if desk.draws == USUAL_DRAWS:  # a count known when compiling makes the loops faster
        _advance(bank, block, desk, lanes, USUAL_DRAWS)
    else:
        _advance(bank, block, desk, lanes, desk.draws)


def _advance(bank: Records, block: Record, desk: Record, lanes: range, draws: int) -> None:
    signal, floor = bank[0].signal, bank[0].floor  # the same in every field
    sd, size = desk.after, len(desk.after)  # `after` is free until the next state is written
    for k in range(len(desk.command)):
        for lane in lanes:
            sd[k, lane] = np.sqrt(np.float32((signal * desk.command[k, lane]) ** 2 + floor**2))
        for d in range(draws):
            for lane in lanes:
                desk.normals[d, k, lane] *= sd[k, lane]
    # If most lanes share a field, advance all in it, and then redo the others.
    common = _common_field(block, lanes)
    if common >= 0:
        step = bank[uint64(common)]
        for first in range(uint64(0), uint64(len(lanes)), uint64(RUN)):
            for i in range(size):
                run = repeated(step.c[i], RUN)
                run = _add_terms(run, step, block, desk, draws, (i, first, True))
                store(desk.after[i, first:], run)
    for start in range(0, len(lanes), 64):
        others = bits_unlike(block.dynamics[start : min(start + 64, len(lanes))], common)
        while others:
            own, others = take_lowest(others, start)
            step = bank[uint64(block.dynamics[own])]
            for top in range(0, size, WIDTH):
                part = add_scaled(repeated(-0.0, WIDTH), step.c[top:], 1.0)
                part = _add_terms(part, step, block, desk, draws, (top, own, False))
                for i in range(min(WIDTH, size - top)):
                    desk.after[top + i, own] = entry(part, i)


def _common_field(block: Record, lanes: range) -> int:
    """The field of most lanes, if it is the first lane's or NO_FIELD; or else -1."""
    half = max(len(lanes), RUN) // 2
    if _sharing(block, block.dynamics[0], lanes) > half:
        return block.dynamics[0]
    # A safety zone switches its lanes to NO_FIELD.
    return NO_FIELD if _sharing(block, NO_FIELD, lanes) > half else -1


def _sharing(block: Record, dynamics: int, lanes: range) -> int:
    count = 0
    for lane in lanes:
        count += block.dynamics[lane] == dynamics
    return count


def _add_terms(
    total: Pack, step: Record, block: Record, desk: Record, draws: int, at: Place
) -> Pack:
    """Add A x + B u + noise to a pack of next states. Either kind of pack rounds alike."""
    for j in range(len(step.A)):
        total = _add(total, step.A[j], block.state[j], at)
    for k in range(len(step.B)):
        total = _add(total, step.B[k], desk.command[k], at)
    for d in range(draws):
        for k in range(len(step.B)):
            total = _add(total, step.directions[d, k], desk.normals[d, k], at)
    return total


def _add(total: Pack, column: Array, inputs: Array, at: Place) -> Pack:
    component, lane, across_lanes = at
    if across_lanes:
        return add_scaled(total, inputs[lane:], column[component])
    return add_scaled(total, column[component:], inputs[lane])
