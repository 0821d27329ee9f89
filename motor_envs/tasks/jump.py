"""Reach to a target that may jump sideways: Simpkins, Liu & Todorov, §II-A and II-C."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from motor_envs.physics import checks, sde
from motor_envs.physics.checks import Array, Vector
from motor_envs.physics.plants import Pointer
from motor_envs.physics.records import Record, Records, record
from motor_envs.tasks.task import Scenery, Task, Verdict

# The dense reward's miss costs as much as the slowest hit, plus miss_cost times the sum of:
MISS_FLOOR = 0.1
MISS_PER_METRE = 5.0  # from the target
MISS_PER_SPEED = 1.0  # for each m/s over max_speed

GOAL = ("duration", "target_radius", "max_speed", "w_energy", "w_time", "miss_cost")


class JumpModel(NamedTuple):
    """The task as a Markov decision process over x = [px, py, vx, vy], with the paper's cost."""

    transition: sde.Transition
    start: Array
    dt: float
    steps: int
    max_command: float
    jumps: Array  # the final target's x: left, none, right
    jump_probs: Array
    seen_step: int  # the observation after this many steps is the first to show the final target
    target_radius: float
    max_speed: float
    w_energy: float
    w_time: float
    miss_cost: float


@dataclass(frozen=True)
class Jump(Task):
    """The keywords of TargetJump; docs/target-jump.md explains each."""

    name = "TargetJump"
    memory_size = 1  # the final target's x
    trial_options = ("jump_probs", "jump_size", "jump_time")
    graded: ClassVar[bool] = False

    jump_probs: Vector = (0.2, 0.1, 0.7)
    jump_size: float = 0.1
    jump_time: float = 0.35
    visual_delay: float = 0.1
    dt: float = 0.05
    duration: float = 0.7
    distance: float = 0.2
    max_command: float = 10.0
    target_radius: float = 0.01
    max_speed: float = 0.2
    w_energy: float = 1.0
    w_time: float = 20.0
    miss_cost: float = 100.0
    normalize: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        sizes = ("distance", "target_radius", "max_speed")
        amounts = ("jump_size", "jump_time", "visual_delay", "w_energy", "w_time", "miss_cost")
        checks.settle(
            self,
            **{name: checks.positive(name, vars(self)[name]) for name in sizes},
            **{name: checks.number(name, vars(self)[name], least=0) for name in amounts},
            jump_probs=checks.array("jump_probs", self.jump_probs, (3,), least=0),
        )
        if not math.isclose(sum(self.jump_probs), 1, abs_tol=1e-6):
            raise ValueError(f"jump_probs (left, none, right) must sum to 1, not {self.jump_probs}")

    @property
    def seen_step(self) -> int:
        return self.steps_until(self.jump_time + self.visual_delay)

    @property
    def plant(self) -> Pointer:
        return Pointer()

    @property
    def typical_observation(self) -> Vector:
        return (0.1, 0.1, 0.5, 0.5, 0.1, 0.7)

    @property
    def published(self) -> dict[str, Any]:
        """What a person is told. It says nothing of the jump."""
        return {name: getattr(self, name) for name in GOAL}

    @property
    def rules(self) -> Records:
        return record(
            **self.published,
            dt=self.dt,
            steps=self.steps,
            distance=self.distance,
            graded=float(self.graded),
        )

    @property
    def setup(self) -> Vector:
        left, _, right = self.jump_probs
        return left, right, self.jump_size, self.seen_step

    @cached_property
    def scenery(self) -> Scenery:
        targets = tuple((side * self.jump_size, 0.0) for side in (-1, 0, 1))
        label = "left {:.0%}, right {:.0%}".format(*self.jump_probs[::2])
        return Scenery((0, -self.distance), self.target_radius, targets, label=label, unit="m/s²")

    def target(self, memory: Array, steps: NDArray[np.int64]) -> Array:
        return np.where(steps[:, None] >= self.steps_until(self.jump_time), [memory[0], 0], 0.0)

    def check_feasible(self) -> None:
        if self.seen_step >= self.steps:
            raise ValueError(f"a jump_time of {self.jump_time:g} s is seen only after the deadline")
        if self.jump_size > self.max_command * self.duration**2 / 4:
            raise ValueError(f"a jump_size of {self.jump_size:g} m is out of reach in the time")

    def model(self) -> JumpModel:
        return JumpModel(
            transition=sde.discretise(self.plant.sde(self.force_field), self.dt),
            start=np.array([0, -self.distance, 0, 0]),
            dt=self.dt,
            steps=self.steps,
            max_command=self.max_command,
            jumps=self.jump_size * np.array([-1, 0, 1]),
            jump_probs=np.array(self.jump_probs),
            seen_step=self.seen_step,
            target_radius=self.target_radius,
            max_speed=self.max_speed,
            w_energy=self.w_energy,
            w_time=self.w_time,
            miss_cost=self.miss_cost,
        )

    @staticmethod
    def begin(rules: Record, setup: Vector, chance: float) -> tuple[Vector, Vector]:
        left, right, size, _ = setup
        target_x = -size if chance < left else size if chance >= 1 - right else 0.0
        return (0.0, -rules.distance, 0.0, 0.0), (target_x,)

    @staticmethod
    def judge(
        rules: Record, setup: Vector, memory: Vector, command: Vector, state: Vector, step: int
    ) -> Verdict:
        x, y, vx, vy = state
        error, speed = np.sqrt((x - memory[0]) ** 2 + y**2), np.sqrt(vx**2 + vy**2)
        ends = (y >= 0) | (step >= rules.steps)
        hit = (y >= 0) & (error <= rules.target_radius) & (speed < rules.max_speed)

        # Eq. 13. Products stand in for branches, which would make the loop over trials slower.
        effort = rules.w_energy * (command[0] ** 2 + command[1] ** 2) * rules.dt
        time_cost, miss = rules.w_time * step * rules.dt * hit, ends & (not hit)
        excess = max(speed - rules.max_speed, 0)
        grade = MISS_FLOOR + MISS_PER_METRE * error + MISS_PER_SPEED * excess
        graded_miss = rules.w_time * rules.steps * rules.dt + rules.miss_cost * grade
        felt_miss = rules.graded * graded_miss + (1 - rules.graded) * rules.miss_cost
        return Verdict(
            reward=-(effort + time_cost + felt_miss * miss),
            cost=effort + time_cost + rules.miss_cost * miss,
            terminated=ends,
            truncated=False,
            success=hit,
            field_off=False,
            memory=memory,
        )

    @staticmethod
    def observe(rules: Record, setup: Vector, memory: Vector, state: Vector, step: int) -> Vector:
        x, y, vx, vy = state
        return x, y, vx, vy, memory[0] if step >= setup[3] else 0.0, step * rules.dt


class DenseJump(Jump):
    """The same task and scores, with a reward that tells a near miss from a wide one."""

    graded = True
