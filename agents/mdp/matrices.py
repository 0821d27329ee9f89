"""A stage of the grid problem written out in full, for a general solver such as QuantEcon's.

It shares the grid with the kernels but none of their arithmetic, so it can check them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import NdBSpline
from scipy.special import ndtr

from agents.base import Array
from agents.mdp.grid import NOISE_LEVELS, Axis, Problem
from agents.mdp.kernels import Stage

MAX_PAIRS = 5_000_000


class Matrices(NamedTuple):
    """One row for each pair of state and command. The states are a table's, then hit and miss."""

    costs: Array
    transitions: sparse.csr_array
    states: NDArray[np.int64]
    commands: NDArray[np.int64]
    final_costs: Array  # by state, at the deadline


def matrices(stage: Stage) -> Matrices:
    problem, X, Y = stage.problem, stage.lateral, stage.forward
    places = len(X.leads) * len(Y.leads)
    if (pairs := places * X.menu.size * Y.menu.size) > MAX_PAIRS:
        raise ValueError(f"the grid has {pairs:,} states × commands; the limit is {MAX_PAIRS:,}")
    (x_chances, ux), (y_chances, uy) = _menu(problem, X), _menu(problem, Y)
    chances = np.einsum("jbk,ham->jhbakm", x_chances, y_chances)
    chances = sparse.csr_array(chances.reshape(ux.size * uy.size, -1))
    ux, uy = ux[:, None, :, None], uy[:, None]
    effort = (problem.w_energy * (ux**2 + uy**2) + stage.price * abs(ux)) * problem.dt

    moves = sparse.kron(sparse.eye_array(places), chances, "csr") @ _landings(stage)
    size = moves.shape[1] - 2
    states, commands = np.divmod(np.arange(pairs), pairs // size)
    # Costs may not depend on time, so a hit is charged the whole duration and refunded each step.
    return Matrices(
        np.append(np.tile(effort.ravel(), places), [-problem.w_time * problem.dt, 0]),
        sparse.vstack([moves, sparse.eye_array(2, size + 2, k=size)], "csr"),
        np.append(states, [size, size + 1]),
        np.append(commands, [0, 0]),
        np.insert(
            np.full(size + 1, problem.miss_cost), size, problem.w_time * problem.steps * problem.dt
        ),
    )


def _menu(problem: Problem, axis: Axis) -> tuple[Array, Array]:
    """The chances of each next velocity, and the command, by velocity and place on the menu."""
    commands = (axis.aims[axis.menu] - axis.velocities[:, None]) / problem.dt
    levels = (abs(commands) / problem.max_command * (NOISE_LEVELS - 1) + 0.5).astype(int)
    return axis.chances[axis.menu, levels].astype(float), commands


def _landings(stage: Stage) -> sparse.csr_array:
    """The chances of each next state, given the leads and the next velocities."""
    problem, X, Y = stage.problem, stage.lateral, stage.forward
    grid = (X.leads, Y.leads, X.velocities, Y.velocities)
    qx, qy, vx, vy = (part.ravel() for part in np.meshgrid(*grid, indexing="ij"))
    x, y = qx + vx * problem.dt / 2, qy + vy * problem.dt / 2
    ends = ndtr(y / stage.position_blur)
    errors = np.hypot(x[:, None] - stage.targets, y[:, None])
    hit = ndtr((problem.target_radius - errors) / stage.position_blur) @ stage.probs
    hit *= ndtr((problem.max_speed - np.hypot(vx, vy)) / stage.speed_blur)

    qx, qy = qx + vx * problem.dt, qy + vy * problem.dt
    side = np.where(stage.mirrored & (qx < 0), -1, 1)
    points = np.stack([side * qx, qy, side * vx, vy], -1)
    points = points.clip([nodes[0] for nodes in grid], [nodes[-1] for nodes in grid])
    linear = NdBSpline.design_matrix(points, tuple(np.pad(nodes, 1, "edge") for nodes in grid), 1)
    linear.resize(len(points), len(points))
    linear.eliminate_zeros()
    endings = sparse.csr_array(np.stack([ends * hit, ends * (1 - hit)], -1))
    return sparse.hstack([sparse.diags_array(1 - ends) @ linear, endings], "csr")
