"""The bodies that move. Each takes a command of two components."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from motor_envs.physics import sde
from motor_envs.physics.checks import Vector
from motor_envs.physics.fields import Field
from motor_envs.physics.records import Record, Records


class Plant(ABC):
    """What the simulator asks of a body. Subclasses are frozen dataclasses."""

    size: ClassVar[int]  # of the state, which starts with px, py, vx, vy

    @abstractmethod
    def sampler(self, field: Field, dt: float) -> Records:
        """The record that `advance` reads. Its `draws`, 1 to `size`, counts pairs of normals."""

    @staticmethod
    @abstractmethod
    def advance(bank: Records, block: Record, desk: Record, lanes: range) -> None:
        """Draw the next state of a block of trials, each a column (a lane). Runs compiled.

        A lane's sampler is `bank[block.dynamics[lane]]`. From `block.state[i, lane]`,
        `desk.command[k, lane]` and `desk.normals[draw, k, lane]`, write `desk.after[i, lane]`.
        """


class LinearPlant(Plant):
    advance = staticmethod(sde.advance)

    @abstractmethod
    def sde(self, field: Field) -> sde.LinearSDE:
        """The equation of motion in a field."""

    def sampler(self, field: Field, dt: float) -> Records:
        return sde.sampler(sde.discretise(self.sde(field), dt))


@dataclass(frozen=True)
class Arm(LinearPlant):
    """A point mass driven through a first-order actuator: Pang et al. eq. 22, x = [p, v, a]."""

    size = 6

    mass: float
    viscosity: float
    tau: float
    noise: Vector

    def sde(self, field: Field) -> sde.LinearSDE:
        one, zero = np.eye(2), np.zeros((2, 2))
        # Eq. 23 omits the mass under the field's force; the paper's printed gains need it.
        force = np.hstack([field.stiffness, field.viscosity - self.viscosity * one, one])
        A = np.block([[zero, one, zero], [force / self.mass], [zero, zero, -one / self.tau]])
        B = np.vstack([zero, zero, one / self.tau])
        c = np.concatenate([[0, 0], field.bias, [0, 0]]) / self.mass
        # C₁u = (c1, c2) u_x and C₂u = (c2, c1) u_y.
        g = np.array([B @ self.noise, B @ self.noise[::-1]])
        return sde.LinearSDE(A, B, c, g, signal=1.0, floor=0.0)


@dataclass(frozen=True)
class Pointer(LinearPlant):
    """A unit mass whose acceleration is the command: Simpkins et al. §II-C, x = [p, v]."""

    size = 4

    signal: float = 0.0335
    floor: float = 0.0224

    def sde(self, field: Field) -> sde.LinearSDE:
        one, zero = np.eye(2), np.zeros((2, 2))
        A = np.block([[zero, one], [np.array(field.stiffness), np.array(field.viscosity)]])
        B = np.vstack([zero, one])
        return sde.LinearSDE(A, B, B @ field.bias, B.T, self.signal, self.floor)
