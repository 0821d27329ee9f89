"""The Bellman equation (Simpkins et al. eq. 15), compiled.

Given both leads, let W[j, h] be the cost to go if the next velocities are nodes j and h. The axes'
noises are independent, so with K the chances of those nodes under each command,

    Q[b, a] = effort[b] + effort[a] + K_lateral[b] W K_forward[a]ᵀ.

The kernels share a file because Numba's cache misses changes to a callee in another.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from agents.base import Array
from agents.mdp.grid import NOISE_LEVELS, Axis, Problem

Table = NDArray[np.float32]  # values by lateral lead, forward lead, and the two velocities
Indices = NDArray[np.int64]

FLAT = 1e-4  # a difference in cost that is not worth a search
FAR = np.float32(1e30)

compiled = njit(cache=True, error_model="numpy", fastmath=True)
inlined = njit(inline="always")


class Stage(NamedTuple):
    """The part of a trial before the jump is seen, or the part after."""

    problem: Problem
    lateral: Axis
    forward: Axis
    mirrored: bool  # the tables hold only lateral leads from 0 up
    targets: Array
    probs: Array
    price: float  # of |lateral command| dt
    position_blur: float  # the SDs with which the edges of a hit are smoothed
    speed_blur: float


@compiled
def locate(nodes: Array, x: float) -> tuple[int, float]:
    """The cell that holds x, and how far along it x is."""
    cell, size = 0, len(nodes) - 1
    while size > 1:
        half = size >> 1
        cell = cell + half if nodes[cell + half] <= x else cell
        size -= half
    return cell, min(max((x - nodes[cell]) / (nodes[cell + 1] - nodes[cell]), 0.0), 1.0)


@inlined
def _normal_cdf(z: float) -> float:
    return 0.0 if z < -5 else 1.0 if z > 5 else 0.5 * math.erfc(-z / math.sqrt(2))


@inlined
def _level(problem: Problem, command: float) -> int:
    return int(min(abs(command) / problem.max_command, 1.0) * (NOISE_LEVELS - 1) + 0.5)


@inlined
def _effort(problem: Problem, command: float, price: float) -> float:
    return (problem.w_energy * command**2 + price * abs(command)) * problem.dt


@compiled
def outlook(stage: Stage, later: Table, step: int, qx: float, qy: float, W: Table) -> None:
    """Fill W for these leads at `step`, from the next step's values `later`."""
    problem, vx, vy = stage.problem, stage.lateral.velocities, stage.forward.velocities
    x_leads, y_leads = stage.lateral.leads, stage.forward.leads
    targets, probs = stage.targets, stage.probs
    dt, blur = problem.dt, stage.position_blur
    cells, shares = np.empty(len(vy), np.uint64), np.empty(len(vy), np.float32)
    for h in range(len(vy)):
        cells[h], shares[h] = locate(y_leads, qy + vy[h] * dt)
    for j in range(len(vx)):
        lead = qx + vx[j] * dt
        flip = stage.mirrored and lead < 0
        cell, along = locate(x_leads, -lead if flip else lead)
        i, k, share = np.uint64(cell), np.uint64(len(vx) - 1 - j if flip else j), np.float32(along)
        for h in range(len(vy)):
            c, one = cells[h], np.uint64(1)
            a, b = later[i, c, k, h], later[i + one, c, k, h]
            a += shares[h] * (later[i, c + one, k, h] - a)
            b += shares[h] * (later[i + one, c + one, k, h] - b)
            W[j, h] = a + share * (b - a)

    # Eq. 13. The tables hold only trials that go on, so nothing is interpolated across the line.
    prize = problem.miss_cost - problem.w_time * (step + 1) * dt
    for h in range(len(vy)):
        y = qy + vy[h] * dt / 2
        ends = _normal_cdf(y / blur)
        for j in range(len(vx) if ends > 0 else 0):
            slow = _normal_cdf(
                (problem.max_speed - math.sqrt(vx[j] ** 2 + vy[h] ** 2)) / stage.speed_blur
            )
            hit = 0.0
            for t in range(len(targets) if slow > 0 else 0):
                error = math.sqrt((qx + vx[j] * dt / 2 - targets[t]) ** 2 + y**2)
                hit += slow * probs[t] * _normal_cdf((problem.target_radius - error) / blur)
            W[j, h] += ends * (problem.miss_cost - prize * hit - W[j, h])


@compiled
def offers(problem: Problem, axis: Axis, price: float) -> tuple[Table, Table, Indices]:
    """The chances, effort and support of each command on the menu, by velocity and command."""
    chances = np.empty((*axis.menu.shape, len(axis.velocities)), np.float32)
    effort = np.empty(axis.menu.shape, np.float32)
    support = np.empty((*axis.menu.shape, 2), np.int64)
    for j, b in np.ndindex(axis.menu.shape):
        aim = axis.menu[j, b]
        command = (axis.aims[aim] - axis.velocities[j]) / problem.dt
        level = _level(problem, command)
        chances[j, b], support[j, b] = axis.chances[aim, level], axis.support[aim, level]
        effort[j, b] = _effort(problem, command, price)
    return chances, effort, support


@compiled
def backup(stage: Stage, later: Table, step: int) -> Table:
    """The values at `step`, from those one step later."""
    x_chances, x_effort, support = offers(stage.problem, stage.lateral, stage.price)
    y_chances, y_effort, _ = offers(stage.problem, stage.forward, 0.0)
    (nx, x_commands), (ny, y_commands) = x_effort.shape, y_effort.shape
    # One long row holds every forward command at every forward velocity, so that loops vectorise.
    width = y_commands * ny
    spread, y_effort = y_chances.T.copy().reshape(ny, width), y_effort.T.copy()
    W, U = np.empty((nx, ny), np.float32), np.zeros((nx + 3, width), np.float32)
    K = np.zeros((nx, x_commands, nx + 3), np.float32)
    K[:, :, :nx] = x_chances
    Q, best = np.empty(width, np.float32), np.empty(width, np.float32)
    values = np.empty_like(later)
    for i, c in np.ndindex(later.shape[:2]):
        outlook(stage, later, step, stage.lateral.leads[i], stage.forward.leads[c], W)
        if W.max() - W.min() < FLAT:  # nothing can be gained, so the hand coasts
            values[i, c] = W[0, 0]
            continue
        np.dot(W, spread, U[:nx])
        for j in range(nx):
            best[:] = FAR
            for b in range(x_commands):
                first, stop = support[j, b, 0], support[j, b, 1]
                effort = x_effort[j, b]
                for k in range(first, stop, 4):
                    k0, k1, k2, k3 = K[j, b, k], K[j, b, k + 1], K[j, b, k + 2], K[j, b, k + 3]
                    for m in range(width):
                        total = effort if k == first else Q[m]
                        total += (
                            k0 * U[k, m] + k1 * U[k + 1, m] + k2 * U[k + 2, m] + k3 * U[k + 3, m]
                        )
                        if k + 4 < stop:
                            Q[m] = total
                        else:
                            best[m] = min(best[m], total)
            for h in range(ny):
                least = FAR
                for a in range(y_commands):
                    least = min(least, best[a * ny + h] + y_effort[a, h])
                values[i, c, j, h] = least
    return values


@inlined
def _average(chances: Table, support: Indices, aim: int, level: int, W: Table, out: Table) -> None:
    """The mean of W's rows under one command."""
    out[:] = 0
    for k in range(support[aim, level, 0], support[aim, level, 1]):
        chance = chances[aim, level, k]
        for m in range(len(out)):
            out[m] += chance * W[k, m]


@inlined
def _cheapest(
    problem: Problem, axis: Axis, v: float, price: float, costs: Table, aims: Any
) -> tuple[float, int]:
    """The best of `aims` and its Q, where `costs` are those of this axis's next velocities."""
    least, best = np.float64(FAR), -1
    for aim in aims:
        command = (axis.aims[aim] - v) / problem.dt
        level, Q = _level(problem, command), _effort(problem, command, price)
        for k in range(axis.support[aim, level, 0], axis.support[aim, level, 1]):
            Q += axis.chances[aim, level, np.uint64(k)] * costs[np.uint64(k)]
        if least > Q:
            least, best = Q, aim
    return least, best


@inlined
def _around(problem: Problem, axis: Axis, v: float, aim: int) -> range:
    """The aims near `aim` that a command can reach, or failing that the nearest to them."""
    most, last = problem.max_command * problem.dt, len(axis.aims) - 1
    low = min(locate(axis.aims, v - most)[0] + 1, last)
    high = max(locate(axis.aims, v + most)[0], low)
    aim = min(max(aim, low), high)
    return range(max(aim - 2 * axis.stride, low), min(aim + 2 * axis.stride, high) + 1)


@compiled
def decide(stage: Stage, later: Table, step: int, states: Array) -> Array:
    """The best command from each continuous state [px, py, vx, vy], by one step of lookahead.

    It tries every other pair of commands on the menu, then all aims nearby, an axis at a time.
    """
    problem, X, Y, dt = stage.problem, stage.lateral, stage.forward, stage.problem.dt
    nx, ny = later.shape[2:]
    W = np.empty((nx, ny), np.float32)
    row, column = np.empty(ny, np.float32), np.empty(nx, np.float32)
    commands = np.zeros((len(states), 2))
    for n in range(len(states)):
        x, y, vx, vy = states[n]
        outlook(stage, later, step, x + vx * dt / 2, y + vy * dt / 2, W)
        (j, x_share), (h, y_share) = locate(X.velocities, vx), locate(Y.velocities, vy)
        y_menu = Y.menu[h + (y_share > 0.5), ::2]
        least, x_aim, y_aim = np.float64(FAR), 0, 0
        for aim in X.menu[j + (x_share > 0.5), ::2]:
            ux = (X.aims[aim] - vx) / dt
            _average(X.chances, X.support, aim, _level(problem, ux), W, row)
            Q, partner = _cheapest(problem, Y, vy, 0.0, row, y_menu)
            Q += _effort(problem, ux, stage.price)
            if least > Q:
                least, x_aim, y_aim = Q, aim, partner
        for _ in range(2):
            level = _level(problem, (Y.aims[y_aim] - vy) / dt)
            _average(Y.chances, Y.support, y_aim, level, W.T, column)
            nearby = _around(problem, X, vx, x_aim)
            x_aim = _cheapest(problem, X, vx, stage.price, column, nearby)[1]
            level = _level(problem, (X.aims[x_aim] - vx) / dt)
            _average(X.chances, X.support, x_aim, level, W, row)
            nearby = _around(problem, Y, vy, y_aim)
            y_aim = _cheapest(problem, Y, vy, 0.0, row, nearby)[1]
        commands[n, 0], commands[n, 1] = (X.aims[x_aim] - vx) / dt, (Y.aims[y_aim] - vy) / dt
    return commands
