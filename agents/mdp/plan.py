"""Backward induction over the two stages of a trial: before the jump is seen, and after.

Once the final target shows, only the hand's place relative to it matters. So those values are
solved once for a task, and each distribution of jumps mixes three shifted copies of them.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from agents.base import Array
from agents.blas import one_thread
from agents.mdp import kernels
from agents.mdp.grid import Axis, Nodes, Problem
from agents.mdp.kernels import Stage, Table

COARSEST, FINEST = 0.2, 100.0  # resolutions
MAX_BYTES = 2 * 10**9  # of one plan's tables
CACHE_BYTES = 300 * 10**6

_backup = one_thread()(kernels.backup)


class Values:
    """A stage's tables, from its last step back to the earliest that anyone has asked for."""

    def __init__(self, stage: Stage, last_step: int, last: Table) -> None:
        self.stage = stage
        self.tables = {last_step: last}
        self.most_bytes = (last_step + 1) * last.nbytes

    def at(self, step: int) -> Table:
        for earlier in range(min(self.tables) - 1, step - 1, -1):
            self.tables[earlier] = _backup(self.stage, self.tables[earlier + 1], earlier)
        return self.tables[step]

    def commands(self, step: int, states: Array) -> Array:
        return kernels.decide(self.stage, self.at(step + 1), step, states)


cache: dict[tuple[Any, ...], Values] = {}  # the least recently used first


def _cached(solve: Callable[..., Values]) -> Callable[..., Values]:
    """Like `lru_cache`, but bounded in bytes. The latest two stay, as they make one plan."""

    @wraps(solve)
    def lookup(*arguments: Any) -> Values:
        key = (solve.__name__, *arguments)
        values = cache[key] = cache.pop(key) if key in cache else solve(*arguments)
        while len(cache) > 2 and sum(kept.most_bytes for kept in cache.values()) > CACHE_BYTES:
            del cache[next(iter(cache))]
        return values

    return lookup


def affordable(problem: Problem, resolution: float) -> float:
    """`resolution`, lowered if a long trial's tables would take over half the limit."""
    size = Nodes.of(problem, resolution).table_bytes(problem)
    return max(resolution * min(MAX_BYTES / 2 / size, 1) ** 0.25, COARSEST)


@_cached
def after_jump(problem: Problem, resolution: float) -> Values:
    """The values with the final target at the origin."""
    nodes = Nodes.of(problem, resolution)
    if (size := nodes.table_bytes(problem)) > MAX_BYTES:
        raise ValueError(
            f"at resolution {resolution:g}, the grid for {problem.steps:,} steps needs "
            f"{size / 1e9:,.1f} GB of memory and the limit is {MAX_BYTES / 1e9:g} GB: "
            "lower the resolution or lengthen dt"
        )
    lateral = Axis.of(problem, nodes.leads_after, nodes.lateral_velocities, nodes.commands)
    forward = Axis.of(problem, nodes.forward_leads, nodes.forward_velocities, nodes.commands)
    # The part of a position's noise that its velocity does not explain, under a typical command.
    jitter = problem.velocity_sd(problem.typical_command) * problem.dt / math.sqrt(12)
    stage = Stage(
        problem,
        lateral,
        forward,
        mirrored=True,
        targets=np.zeros(1),
        probs=np.ones(1),
        price=0.0,
        position_blur=0.7 * jitter,  # interpolation adds some; the factor was tuned
        speed_blur=np.diff(forward.velocities).min() / math.sqrt(12),  # a node stands for a cell
    )
    shape = [len(n) for n in (lateral.leads, forward.leads, lateral.velocities, forward.velocities)]
    return Values(stage, problem.steps, np.full(shape, problem.miss_cost, np.float32))


@_cached
def before_jump(
    problem: Problem, resolution: float, probs: tuple[float, ...], price: float
) -> Values:
    """The values while the final target is known only by its probabilities."""
    after = after_jump(problem, resolution)
    lateral, leads = after.stage.lateral, Nodes.of(problem, resolution).leads_before
    targets = problem.jump_size * np.array([-1.0, 0.0, 1.0])
    seen = after.at(problem.blind_steps)
    mixed = np.zeros((len(leads), *seen.shape[1:]), np.float32)
    for row, lead in zip(mixed, leads, strict=True):
        for offset, prob in zip(lead - targets, probs, strict=True):
            cell, share = kernels.locate(lateral.leads, abs(offset))
            shifted = prob * (1 - share) * seen[cell] + prob * share * seen[cell + 1]
            row += shifted[:, ::-1] if offset < 0 else shifted
    stage = after.stage._replace(
        lateral=lateral._replace(leads=leads),
        mirrored=False,
        targets=targets,
        probs=np.array(probs),
        price=price,
    )
    values = Values(stage, problem.blind_steps, mixed)
    values.at(min(1, problem.blind_steps))  # the first command looks one step ahead
    return values
