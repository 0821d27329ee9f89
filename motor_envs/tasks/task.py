"""What the simulator and the interfaces ask of a task."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from motor_envs.physics import checks, fields
from motor_envs.physics.checks import Array, Vector
from motor_envs.physics.plants import Plant
from motor_envs.physics.records import Record, Records

MAX_STEPS = 1_000_000
_IMMUTABLE = (str, float, int, np.number, fields.Field)


class Verdict(NamedTuple):
    """A task's judgement of one step."""

    reward: float
    cost: float  # what scores count: minus the reward, unless that is shaped
    terminated: bool
    truncated: bool
    success: bool  # read when the trial ends
    field_off: bool  # True takes the field away from the next step on
    memory: Vector


class Sensing(NamedTuple):
    """The agent gets these components of the observation, `delay` steps late, plus white noise."""

    components: tuple[int, ...]
    delay: int
    noise: Vector  # the SD of each, in SI


class Scenery(NamedTuple):
    """What a picture of a trial shows besides the movement."""

    start: Vector
    target_radius: float = 0.01
    targets: tuple[Vector, ...] = ((0.0, 0.0),)  # all the places where the target may be
    corridor: tuple[str, float] | None = None  # a name and half-width, along the line of the reach
    label: str = ""
    unit: str = "N"  # of the command


class Task(ABC):
    """A frozen dataclass of an env's keywords, and three functions that the simulator compiles.

    The functions are pure, and handle one trial in tuples of floats. `rules` holds the task's
    constants, `setup` the trial's, and `memory` whatever they carry from step to step. A trial's
    options may alter only `setup` and `force_field`.
    """

    name: ClassVar[str]
    memory_size: ClassVar[int] = 1  # at least one, as is the size of `setup`
    trial_options: ClassVar[tuple[str, ...]] = ()  # the keywords that `reset` may change
    switches_field: ClassVar[bool] = False  # whether `info` reports `field_off`

    dt: float
    duration: float
    max_command: float
    normalize: bool

    @classmethod
    def keyword_names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]  # type: ignore[arg-type]

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        checks.known("keyword", keywords, cls.keyword_names(), TypeError)
        return cls(**keywords)

    @property
    def keywords(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.keyword_names()}

    def check_options(self, options: Mapping[str, Any] | None) -> Mapping[str, Any]:
        if options is not None and not isinstance(options, Mapping):
            raise TypeError(f"options must be a dict, not {options!r}")
        checks.known("reset option", options or (), self.trial_options)
        return options or {}

    def is_several(self, option: str, value: Any) -> bool:
        """Whether `value` is a list of values for the option, rather than one."""
        return checks.depth(value) > checks.depth(getattr(self, option))

    def with_options(self, options: Mapping[str, Any] | None) -> Self:
        """This task as one trial's options change it."""
        changes = None if options is None else self.check_options(options)
        return self.variants([changes])[0] if changes else self

    def variants(self, options: Iterable[Mapping[str, Any]]) -> list[Self]:
        """The same for each of many sets of options, whose names have been checked."""
        cached = _variant_maker(self)

        def variant(changes: Mapping[str, Any]) -> Any:
            for value in changes.values():
                if not isinstance(value, _IMMUTABLE):
                    return cached.__wrapped__(**changes)
            return cached(**changes)

        return list(map(variant, options))

    def steps_until(self, time: float) -> int:
        """The first step that ends at or after `time`, whatever the rounding of `time / dt`."""
        return math.ceil(round(time / self.dt, 6))

    @property
    def steps(self) -> int:
        return self.steps_until(self.duration)

    def __post_init__(self) -> None:
        sizes = ("dt", "duration", "max_command")
        checks.settle(
            self,
            **{name: checks.positive(name, getattr(self, name)) for name in sizes},
            normalize=checks.flag("normalize", self.normalize),
        )
        if self.dt > self.duration:
            raise ValueError(f"dt ({self.dt:g} s) is longer than duration ({self.duration:g} s)")
        if self.steps > MAX_STEPS:
            raise ValueError(f"duration / dt is {self.steps:,} steps; the limit is {MAX_STEPS:,}")

    @property
    def force_field(self) -> fields.Field:
        return fields.NULL

    @property
    def sensing(self) -> Sensing | None:
        """None for perfect senses."""
        return None

    def with_perfect_senses(self) -> Self:
        return self

    @property
    @abstractmethod
    def plant(self) -> Plant: ...

    @property
    @abstractmethod
    def typical_observation(self) -> Vector:
        """The size of each observed quantity, which `normalize` divides it by."""

    @property
    @abstractmethod
    def rules(self) -> Records: ...

    @property
    @abstractmethod
    def setup(self) -> Vector: ...

    @property
    def published(self) -> dict[str, Any]:
        """What the env tells any agent besides its spaces and units, such as cost weights."""
        return {}

    @cached_property
    def scenery(self) -> Scenery:
        state, _ = self.begin(self.rules.view(np.recarray)[0], self.setup, 0.5)
        return Scenery(start=state[:2])

    def target(self, memory: Array, steps: NDArray[np.int64]) -> Array:
        """Where the target truly is after each of `steps`, in a trial with this memory."""
        return np.zeros((len(steps), 2))

    def check_feasible(self) -> None:  # noqa: B027
        """Refuse, in an experiment, settings that must be a slip since no one could succeed."""

    def model(self) -> Any:
        """The task as plain data for planners, or None if it has none."""
        return None

    @staticmethod
    @abstractmethod
    def begin(rules: Record, setup: Vector, chance: float) -> tuple[Vector, Vector]:
        """The first state and memory. `chance` is uniform in [0, 1)."""

    @staticmethod
    @abstractmethod
    def judge(
        rules: Record, setup: Vector, memory: Vector, command: Vector, state: Vector, step: int
    ) -> Verdict:
        """Judge step number `step` (from 1), in which `command` led to `state`."""

    @staticmethod
    def observe(rules: Record, setup: Vector, memory: Vector, state: Vector, step: int) -> Vector:
        """The observation after `step` steps, in SI units."""
        return state


@lru_cache(maxsize=16)
def _variant_maker(task: Any) -> Any:
    """Experiments ask for the same few again and again, and checking one takes 40 µs."""
    return lru_cache(maxsize=1024, typed=True)(partial(dataclasses.replace, task))
