"""Tracking a target whose final place is uncertain: Simpkins et al., eq. 5-12, in SI.

The state is x = [hand x, hand y, target x, target y, m̂, Σ], where m̂ and Σ are the mean and variance
of the final target's x. The control is the hand's velocity.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from agents.base import Array
from agents.checks import count, number
from agents.fas import collocation
from agents.fas.collocation import DivergenceError, Solution
from agents.fas.features import Features

HAND, TARGET, MEAN, VARIANCE = slice(0, 2), slice(2, 4), 4, 5

# The paper gives none of these values.
MAX_VARIANCE = 0.01  # Σ_MAX, m²: that of a 10 cm jump to either side
TARGET_NOISE = 1e-4  # Ω_s, m²/s
MEAN_NOISE = 1e-4  # Ω_m, m²/s
SENSOR_NOISE = 0.01  # Ω_y, m² s

# The dynamics and cost depend only on these: the hand's and m̂'s offsets from the target, and Σ.
OFFSETS = np.array(
    [[1, 0, -1, 0, 0, 0], [0, 1, 0, -1, 0, 0], [0, 0, -1, 0, 1, 0], [0, 0, 0, 0, 0, 1.0]]
)
# The region solved: the largest of each offset, and of the target's own place.
REACH = np.array([0.25, 0.25, 0.25, MAX_VARIANCE])
TARGET_RANGE = 0.15

QUADRATICS = 43
MAX_GAUSSIANS, MAX_POINTS = 1500, 10_000
MAX_RESIDUAL = 0.1  # on fresh states
RANGES = {"discount": (0.1, 1000), "gain": (0.1, 100), "cost_width": (0.01, 10)}
STRIDES = 3  # along the policy's path, to find where it leads
BATCH = 256  # states whose features fit in the processor's cache


@dataclass(frozen=True)
class Tracking:
    """The problem, and how to solve it. docs/fas.md explains each setting."""

    solver: str
    mixing: bool
    discount: float
    gain: float
    cost_width: float
    gaussians: int
    points: int

    def __post_init__(self) -> None:
        if self.solver not in tuple(collocation.SOLVERS):
            raise ValueError(f'solver must be "policy" or "paper", not {self.solver!r}')
        for name, (least, most) in RANGES.items():
            number(name, getattr(self, name), least, most)
        if count("gaussians", self.gaussians, MAX_GAUSSIANS) % 2:
            raise ValueError(f"gaussians come in mirrored pairs, so cannot be {self.gaussians}")
        if count("points", self.points, MAX_POINTS) <= (features := self.gaussians + QUADRATICS):
            raise ValueError(f"points ({self.points}) must outnumber the {features} features")

    @property
    def control(self) -> Array:
        return np.eye(6)[:, HAND]  # eq. 8

    def cost(self, x: Array) -> Array:
        """Eq. 11-12. This β makes the policy π = gain × error near the target."""
        gamma = self.cost_width**2
        beta = gamma / 2 * self.gain * (self.gain + self.discount)
        across, along, guess, variance = OFFSETS @ x.T
        to_target, to_guess = (
            -beta * np.expm1(-(error**2 + along**2) / gamma) for error in (across, across - guess)
        )
        W = np.clip(variance / MAX_VARIANCE, 0, 1) if self.mixing else 0.5
        return W * to_target + (1 - W) * to_guess

    def drift(self, x: Array) -> Array:
        """Eq. 7: the Kalman-Bucy filter's variance."""
        return np.outer(MEAN_NOISE - x[:, VARIANCE] ** 2 / SENSOR_NOISE, np.eye(6)[VARIANCE])

    def noise(self, x: Array) -> Array:
        """Eq. 9, with a noise of its own for each of the target's axes and for m̂."""
        C = np.zeros((3, *x.shape))
        C[0, :, 2] = C[1, :, 3] = TARGET_NOISE**0.5
        C[2, :, MEAN] = x[:, VARIANCE] / SENSOR_NOISE**0.5
        return C


def random_states(number: int, rng: np.random.Generator) -> Array:
    """States spread evenly over the region solved."""
    across, along, guess, variance = (REACH * rng.uniform([-1, -1, -1, 0], 1, (number, 4))).T
    x, y = rng.uniform(-TARGET_RANGE, TARGET_RANGE, (2, number))
    return np.column_stack([x + across, y + along, x, y, x + guess, variance])


@lru_cache(maxsize=16)
def solved(problem: Tracking) -> Solution:
    """The solution, which depends on nothing but the settings."""
    rng = np.random.default_rng(0)
    # Each state comes with its image through the origin. The fit is then as symmetric as the
    # problem, so a hand that is sure of the target comes to rest exactly on it.
    half = random_states(problem.points // 2, rng)
    x = np.stack([half, half * [-1, -1, -1, -1, -1, 1]], axis=1).reshape(-1, 6)
    features = Features(
        centres=x[: problem.gaussians],  # eq. 26
        metric=OFFSETS / REACH[:, None],
        scale=x.std(0),
    )
    solution = collocation.solve(problem, features, x, problem.solver)
    if not (residual := solution.residual(random_states(1000, rng))) <= MAX_RESIDUAL:
        raise DivergenceError(
            f"the HJB solve settled, but misses fresh states by {residual:.0%} of the RMS state "
            "cost: add gaussians and points, or raise cost_width or the discount"
        )
    solution.weights.flags.writeable = solution.errors.flags.writeable = False  # they are shared
    return solution


def velocity(solution: Solution, x: Array) -> Array:
    """The policy at any states. A scene larger than the region solved is shrunk to fit it."""
    offsets = x @ OFFSETS.T
    zoom = np.maximum(abs(offsets[:, :3] / REACH[:3]).max(1, keepdims=True), 1)
    inside = np.zeros_like(x)  # with the target at the origin
    inside[:, [0, 1, MEAN]] = offsets[:, :3] / zoom
    inside[:, VARIANCE] = np.minimum(x[:, VARIANCE], MAX_VARIANCE)
    batches = np.split(inside, range(BATCH, len(x), BATCH))
    return zoom * np.vstack([solution.policy(batch) for batch in batches])


def way(solution: Solution, x: Array, gain: float) -> Array:
    """How far the policy takes the hand, by Euler steps of one time constant each.

    One step would do under a quadratic cost. Eq. 10 flattens, so from afar one falls short.
    """
    ahead = x.copy()
    for _ in range(STRIDES):
        ahead[:, HAND] += velocity(solution, ahead) / gain
    return (ahead - x)[:, HAND]
