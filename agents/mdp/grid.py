"""TargetJump as a finite Markov chain, one axis at a time.

An axis's state is its velocity v and its lead q = p + v dt/2, the position half a step ahead.
Under a held acceleration u, and up to a small jitter that is independent of v',

    v' ~ N(v + u dt, ((signal u)² + floor²) dt),    p' = q + v' dt/2,    q' = q + v' dt.

So a command only chooses a distribution over the next velocity, and the rest follows from that.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from agents.base import Array

Gap = Callable[[Array], Array]  # the distance between nodes, by distance from zero

NOISE_LEVELS = 21  # sizes of command at which the next velocity's distribution is tabulated
NEGLIGIBLE = 1e-4  # a probability that is dropped


class Problem(NamedTuple):
    """What the solution depends on, but for the jump's probabilities. Hashable, and plain JSON."""

    dt: float
    steps: int
    seen_step: int
    distance: float
    jump_size: float
    max_command: float
    signal: float
    floor: float
    target_radius: float
    max_speed: float
    w_energy: float
    w_time: float
    miss_cost: float

    @classmethod
    def of(cls, model: Any) -> Self:
        if not hasattr(model, "jumps"):
            raise TypeError(f"MDP solves TargetJump, but the env gave a {type(model).__name__}")
        values = model._asdict() | model.transition._asdict()
        values.update(distance=-float(model.start[1]), jump_size=float(model.jumps[-1]))
        return cls(**{name: values[name] for name in cls._fields})

    def velocity_sd(self, command: Any) -> Any:
        return np.hypot(self.signal * command, self.floor) * math.sqrt(self.dt)

    @property
    def blind_steps(self) -> int:
        """How many commands are chosen before the jump is seen."""
        return min(self.seen_step, self.steps)

    @property
    def reach_time(self) -> float:
        """About the best duration, which minimises 12 w_energy distance² / t³ + w_time t."""
        best = (36 * self.w_energy * self.distance**2 / max(self.w_time, 1e-12)) ** 0.25
        quickest = max(2 * math.sqrt(self.distance / self.max_command), 2 * self.dt)
        return min(max(best, quickest), self.steps * self.dt)

    @property
    def typical_command(self) -> float:
        return min(6 * self.distance / self.reach_time**2, self.max_command)


class Nodes(NamedTuple):
    """Where the grids lie: finest at the target and under the speed limit."""

    forward_leads: Array
    forward_velocities: Array
    lateral_velocities: Array
    leads_before: Array  # lateral, from the first target, until the jump is seen
    leads_after: Array  # lateral, from the final target; its left side is the mirror image
    commands: Array

    @classmethod
    def of(cls, problem: Problem, resolution: float) -> Self:
        distance, jump, most = problem.distance, problem.jump_size, problem.max_command
        radius = min(problem.target_radius, distance / 10)
        to_correct = (problem.steps - problem.blind_steps or problem.steps) * problem.dt
        # The top speeds, with room to spare.
        forward = 2.5 * distance / problem.reach_time
        lateral = min(3 * jump / min(to_correct, problem.reach_time), math.sqrt(1.5 * most * jump))
        slow = min(problem.max_speed, forward / 4)

        def spaced(end: float, gap: Gap) -> Array:
            """Nodes from 0 to `end`, about gap(x) / resolution apart."""
            x = end * np.linspace(0, 1, 2001) ** 2
            passed = np.append(0, np.cumsum(np.diff(x) / gap(x[1:])))
            cells = math.ceil(passed[-1] * resolution)
            return np.interp(np.linspace(0, passed[-1], cells + 1), passed, x)

        def span(low: float, high: float, gap: Gap) -> Array:
            return np.concatenate([-spaced(-low, gap)[:0:-1], spaced(high, gap)])

        def widening(least: float, rate: float, beyond: float = 0) -> Gap:
            return lambda x: least + rate * np.maximum(x - beyond, 0)

        lateral, side = max(lateral, 2 * slow), jump + 2 * radius
        return cls(
            span(-1.05 * distance, problem.target_radius + radius / 2, widening(radius / 6, 0.07)),
            span(-slow / 3, forward, widening(slow / 7, 0.12, 1.2 * slow)),
            span(-lateral, lateral, widening(slow / 7, 0.12, 1.2 * slow)),
            span(-side, side, lambda q: radius / 2 + 0.15 * np.minimum(q, abs(q - jump))),
            spaced(jump + side, widening(radius / 4, 0.07)),
            span(-most, most, widening(problem.typical_command / 8, 0.1)),
        )

    def table_bytes(self, problem: Problem) -> int:
        """The most that one plan's value tables can take."""
        leads = (problem.blind_steps + 1) * len(self.leads_before)
        leads += (problem.steps + 1) * len(self.leads_after)
        rest = (self.forward_leads, self.forward_velocities, self.lateral_velocities)
        return 4 * leads * math.prod(map(len, rest))


class Axis(NamedTuple):
    """One axis of the chain. A command is named by its aim, the mean of the next velocity."""

    leads: Array
    velocities: Array
    aims: Array  # the velocities, and `stride` - 1 more between each two
    stride: int
    chances: NDArray[np.float32]  # of each next velocity, by aim and noise level
    support: NDArray[np.int64]  # the range of velocities in which those chances are not zero
    menu: NDArray[np.int64]  # the aims on offer at each velocity

    @classmethod
    def of(cls, problem: Problem, leads: Array, velocities: Array, commands: Array) -> Self:
        gaps = np.diff(commands) * problem.dt
        stride = int(np.clip(np.ceil(np.diff(velocities).max() / gaps.min()), 4, 32))
        index = np.arange(len(velocities))
        aims = np.interp(np.arange(index[-1] * stride + 1) / stride, index, velocities)
        sd = problem.velocity_sd(np.linspace(0, problem.max_command, NOISE_LEVELS))
        chances = discretise_normal(aims[:, None], sd, velocities).astype(np.float32)
        used = chances > 0
        support = np.stack([used.argmax(-1), len(index) - used[..., ::-1].argmax(-1)], -1)

        # Aim at a node where one is near, as an aim between two adds noise that the hand lacks.
        wanted = velocities[:, None] + commands * problem.dt
        place = np.interp(wanted, velocities, index)
        node = np.rint(place).astype(int)
        near = abs(velocities[node] - wanted) <= np.gradient(commands * problem.dt) / 2
        near[:, [0, -1]] = False
        menu = np.where(near, node * stride, np.rint(place * stride)).astype(np.int64)
        lowest = np.searchsorted(aims, wanted[:, :1] - 1e-12)
        highest = np.searchsorted(aims, wanted[:, -1:] + 1e-12) - 1
        return cls(leads, velocities, aims, stride, chances, support, menu.clip(lowest, highest))


def discretise_normal(mean: Array, sd: Array, nodes: Array) -> Array:
    """Chances over `nodes` with a normal's mean and, as nearly as the nodes allow, its variance.

    Linear interpolation keeps the mean but adds variance, so the normal is narrowed to make up.
    """
    offset = nodes - mean[..., None]

    def interpolated(width: Array) -> Array:
        z = offset / width[..., None]
        # E max(node - x, 0), whose second differences are the means of the hat functions.
        shortfall = width[..., None] * (z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
        return np.diff(np.diff(shortfall) / np.diff(nodes), prepend=0, append=1)

    width = sd / 2 + 0 * mean
    for halvings in range(2, 9):
        too_wide = (interpolated(width) * offset**2).sum(-1) > sd**2
        width = width + np.where(too_wide, -sd, sd) / 2**halvings
    chances = interpolated(width)
    chances[chances < NEGLIGIBLE] = 0
    return chances / chances.sum(-1, keepdims=True)
