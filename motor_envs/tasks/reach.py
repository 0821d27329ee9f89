"""Reach to a target through a force field: Pang, Cui & Jiang 2022, §3.1."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from motor_envs.physics import checks, fields, sde
from motor_envs.physics.checks import Array, Matrix, Vector
from motor_envs.physics.plants import Arm
from motor_envs.physics.records import Record, Records, record
from motor_envs.tasks.task import Scenery, Sensing, Task, Verdict

PAPER_Q = (
    (2000.0, -40.0, 0.0, 0.0, 0.0, 0.0),
    (-40.0, 1000.0, 0.0, 0.0, 0.0, 0.0),
    (0.0, 0.0, 20.0, -1.0, 0.0, 0.0),
    (0.0, 0.0, -1.0, 20.0, 0.0, 0.0),
    (0.0, 0.0, 0.0, 0.0, 0.01, 0.0),
    (0.0, 0.0, 0.0, 0.0, 0.0, 0.01),
)
PAPER_R = ((0.01, 0.0), (0.0, 0.01))

QUANTITIES = ("position", "velocity", "force")  # the pairs that make up the state
TYPICAL = (0.25, 0.25, 1.0, 1.0, 20.0, 20.0)

# Penalties, as multiples of the cost of standing still for a whole trial.
WORKSPACE_PENALTY = 1.6
SAFETY_PENALTY = 0.16
# The closing share of a trial that a successful hand spends inside the target.
HOLD_SHARE = 0.3
# With no workspace, a trial still ends this many metres out, before its numbers overflow.
RUNAWAY = 1e24

CHANNEL_DRAWN = 0.006  # m; the channel itself has no width
LABELS: dict[Any, str] = {
    "NF": "no field",
    "VF": "velocity field",
    "DF": "divergent field",
    "clamp": "force channel",
}


class ReachModel(NamedTuple):
    """A reach as a linear-quadratic problem, without clipping, safety zone or workspace."""

    continuous: sde.LinearSDE
    transition: sde.Transition
    Q: Array
    R: Array
    start: Array
    dt: float
    steps: int
    sensing: Sensing | None


@dataclass(frozen=True)
class Reach(Task):
    """The keywords of ArmReach; docs/arm-reach.md explains each."""

    name = "ArmReach"
    memory_size = 3
    trial_options = ("field", "direction", "distance")
    switches_field = True

    field: str | fields.Field = "NF"
    dt: float = 0.01
    duration: float = 1.0
    distance: float = 0.25
    direction: float = 90.0
    mass: float = 1.3
    viscosity: float = 10.0
    tau: float = 0.05
    noise: Vector = (0.075, 0.025)
    chi: float = 0.7
    beta: float = 300.0
    Q: Matrix = PAPER_Q
    R: Matrix = PAPER_R
    max_command: float = 100.0
    safety_zone: float | None = 0.025
    workspace: float | None = 0.3
    target_radius: float = 0.0125
    normalize: bool = True
    delay: float = 0.0
    sensor_noise: Vector = (0.0, 0.0, 0.0)
    sensed: tuple[str, ...] = QUANTITIES

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = ["distance", "mass", "tau", "target_radius"]
        sizes += [name for name in ("safety_zone", "workspace") if getattr(self, name) is not None]
        checked: dict[str, Any] = {name: checks.positive(name, vars(self)[name]) for name in sizes}
        checks.settle(
            self,
            **checked,
            field=fields.parse(self.field),
            direction=checks.number("direction", self.direction),
            viscosity=checks.number("viscosity", self.viscosity),
            noise=checks.array("noise", self.noise, (2,), least=0, most=100),
            chi=checks.number("chi", self.chi),
            beta=checks.number("beta", self.beta),
            Q=checks.weights("Q", self.Q, 6),
            R=checks.weights("R", self.R, 2),
            delay=checks.number("delay", self.delay, least=0),
            sensor_noise=_sensor_noise(self.sensor_noise),
            sensed=_sensed(self.sensed),
        )
        if self.delay > self.duration or round(self.delay / self.dt, 6) % 1:
            raise ValueError(
                f"delay must be a whole number of steps of {self.dt:g} s, and at most the "
                f"duration, not {self.delay:g}"
            )
        if self.workspace is not None and max(map(abs, self.start)) / 2 >= self.workspace:
            raise ValueError(
                f"a distance of {self.distance:g} m starts outside the workspace, which reaches "
                f"{self.workspace:g} m from the path's midpoint: widen workspace or set it to None"
            )

    @property
    def start(self) -> Vector:
        return tuple(0.0 - self.distance * part for part in fields.heading(self.direction))

    @property
    def zone(self) -> float | None:
        """The half-width of this trial's safety zone, which only the DF has."""
        return self.safety_zone if self.field == "DF" else None

    @cached_property
    def force_field(self) -> fields.Field:
        if isinstance(self.field, fields.Field):
            return self.field
        return fields.named(self.field, self.direction, self.chi, self.beta)

    @property
    def sensing(self) -> Sensing | None:
        components = tuple(i for i in range(6) if QUANTITIES[i // 2] in self.sensed)
        noise = tuple(self.sensor_noise[i // 2] for i in components)
        perfect = len(components) == 6 and not self.delay and not any(noise)
        return None if perfect else Sensing(components, self.steps_until(self.delay), noise)

    def with_perfect_senses(self) -> Self:
        return replace(self, delay=0, sensor_noise=(0, 0, 0), sensed=QUANTITIES)

    @property
    def plant(self) -> Arm:
        return Arm(self.mass, self.viscosity, self.tau, self.noise)

    @property
    def typical_observation(self) -> Vector:
        return TYPICAL

    @property
    def rules(self) -> Records:
        return record(
            Q=folded(self.Q),
            R=folded(self.R),
            dt=self.dt,
            duration=self.duration,
            steps=self.steps,
            hold_from=self.steps_until((1 - HOLD_SHARE) * self.duration),
            workspace=self.workspace or RUNAWAY,
            target_radius=self.target_radius,
        )

    @cached_property
    def setup(self) -> Vector:
        x, y = self.start
        (xx, xy, *_), (_, yy, *_), *_ = self.Q
        # The zone is kept as an area, to compare with the cross product of hand and start.
        zone = np.inf if self.zone is None else self.zone * self.distance
        return x, y, zone, xx * x**2 + 2 * xy * x * y + yy * y**2

    @property
    def published(self) -> dict[str, Any]:
        # What an ensemble of long, widely exploring runs needs.
        room = {"duration": 5.0, "max_command": 1000.0, "workspace": None, "safety_zone": None}
        return {"Q": np.array(self.Q), "R": np.array(self.R), "room": room}

    @cached_property
    def scenery(self) -> Scenery:
        corridor = None if self.zone is None else ("safety zone", self.zone)
        if self.field == "clamp":
            corridor = ("channel", CHANNEL_DRAWN)
        label = LABELS.get(self.field, "custom field")
        return Scenery(self.start, self.target_radius, corridor=corridor, label=label)

    def model(self) -> ReachModel:
        continuous = self.plant.sde(self.force_field)
        transition = sde.discretise(continuous, self.dt)
        start = np.array([*self.start, 0, 0, 0, 0])
        Q, R = np.array(self.Q), np.array(self.R)
        return ReachModel(continuous, transition, Q, R, start, self.dt, self.steps, self.sensing)

    @staticmethod
    def begin(rules: Record, setup: Vector, chance: float) -> tuple[Vector, Vector]:
        start_x, start_y, _, start_cost = setup
        return (start_x, start_y, 0.0, 0.0, 0.0, 0.0), (start_cost, 0.0, 0.0)

    @staticmethod
    def judge(
        rules: Record, setup: Vector, memory: Vector, command: Vector, state: Vector, step: int
    ) -> Verdict:
        start_x, start_y, zone, start_cost = setup
        last_state_cost, had_left_zone, had_left_target = memory
        x, y = state[0], state[1]
        left_zone = 1.0 if abs(x * start_y - y * start_x) > zone else had_left_zone
        astray = (step >= rules.hold_from) & (x**2 + y**2 > rules.target_radius**2)
        left_target = 1.0 if astray else had_left_target
        outside = max(abs(x - start_x / 2), abs(y - start_y / 2)) > rules.workspace

        # Eq. 2 over one step, with the trapezoid rule for the state.
        state_cost = quadratic(rules.Q, state)
        cost = rules.dt * ((last_state_cost + state_cost) / 2 + quadratic(rules.R, command))
        penalty = SAFETY_PENALTY * (left_zone - had_left_zone) + WORKSPACE_PENALTY * outside
        cost += penalty * start_cost * rules.duration
        return Verdict(
            reward=-cost,
            cost=cost,
            terminated=outside,
            truncated=(step >= rules.steps) & (not outside),
            success=(left_zone + left_target == 0) & (not outside),
            field_off=left_zone > 0,
            memory=(state_cost, left_zone, left_target),
        )


def _sensor_noise(noise: Any) -> Vector:
    """An SD for each quantity. One number is the position's, and the others scale with it."""
    if checks.depth(noise) == 0:
        position = checks.number("sensor_noise", noise, least=0)
        return tuple(position * size / TYPICAL[0] for size in TYPICAL[::2])
    return checks.array("sensor_noise (position, velocity, force)", noise, (3,), least=0)


def _sensed(names: Any) -> tuple[str, ...]:
    listed = names if checks.depth(names) else [names]
    chosen = {checks.spelt("sensed quantity", name, QUANTITIES) for name in listed}
    if not chosen:
        raise ValueError(f"sensed must name at least one of {', '.join(QUANTITIES)}")
    return tuple(name for name in QUANTITIES if name in chosen)


def folded(weights: Matrix) -> Array:
    """The upper triangle that gives the same quadratic form in half the work."""
    return np.triu(weights) + np.triu(weights, 1)


def quadratic(upper: Array, x: Vector) -> float:
    """xᵀ upper x, in loops that the compiler unrolls."""
    total = -0.0  # unlike 0.0, adding this changes nothing, so the compiler drops it
    for i in range(len(x)):
        row = -0.0
        for j in range(len(x)):
            if j >= i:
                row += upper[i, j] * x[j]
        total += row * x[i]
    return total
