"""Force fields, as data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motor_envs.physics import checks
from motor_envs.physics.checks import Array, Matrix, Vector

NAMES = ("NF", "VF", "DF", "clamp")
CHANNEL_STIFFNESS = 6000.0  # N/m
CHANNEL_VISCOSITY = 20.0  # N·s/m

_ZERO = ((0.0, 0.0), (0.0, 0.0))


@dataclass(frozen=True, init=False)
class Field:
    """The force on the hand, stiffness·p + viscosity·v + bias, with p measured from the target.

    A positive stiffness pushes the hand away, and a negative viscosity slows it.
    """

    stiffness: Matrix
    viscosity: Matrix
    bias: Vector

    def __init__(
        self, stiffness: ArrayLike = _ZERO, viscosity: ArrayLike = _ZERO, bias: ArrayLike = (0, 0)
    ) -> None:
        checks.settle(
            self,
            stiffness=checks.array("the field's stiffness", stiffness, (2, 2)),
            viscosity=checks.array("the field's viscosity", viscosity, (2, 2)),
            bias=checks.array("the field's bias", bias, (2,)),
        )

    def __hash__(self) -> int:
        return self._hash  # a reset of a large batch hashes the field of every trial

    @cached_property
    def _hash(self) -> int:
        return hash((self.stiffness, self.viscosity, self.bias))

    def force(self, position: ArrayLike, velocity: ArrayLike) -> Array:
        """The force at one position and velocity, or at each row of them."""
        elastic = np.inner(position, self.stiffness)
        return elastic + np.inner(velocity, self.viscosity) + self.bias


NULL = Field()


def parse(field: Any) -> str | Field:
    """A field as users give it: a name in any letter case, a Field, or a mapping of its parts."""
    if isinstance(field, Field):
        return field
    if isinstance(field, Mapping):
        parts = ("stiffness", "viscosity", "bias")
        return Field(**{checks.spelt("part of a field", k, parts): v for k, v in field.items()})
    if not isinstance(field, str):
        raise TypeError(f"field must be a name, a motor_envs.Field or a dict, not {field!r}")
    return checks.spelt("field", field, NAMES)


def heading(direction: float) -> tuple[float, float]:
    """The unit vector `direction` degrees anticlockwise from +x, exact along the axes."""
    angle = math.radians(direction % 360)
    return round(math.cos(angle), 15), round(math.sin(angle), 15)


@lru_cache(maxsize=1024)
def named(name: str, direction: float, chi: float, beta: float) -> Field:
    """One of the standard fields, for a reach in `direction` (Pang et al. §3.1 and eq. 24)."""
    if name == "NF":
        return NULL
    if name == "VF":
        return Field(viscosity=chi * np.array([[13, -18], [18, 13]]))
    x, y = heading(direction)
    across = np.outer([y, -x], [y, -x])
    if name == "DF":
        return Field(stiffness=beta * across)
    return Field(stiffness=-CHANNEL_STIFFNESS * across, viscosity=-CHANNEL_VISCOSITY * across)
