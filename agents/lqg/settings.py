"""LQG's parameters: those of the human-like model, and those of the plain optimal controller."""

from dataclasses import dataclass, fields, replace
from math import inf
from typing import Any

from agents.checks import flag, number


@dataclass(frozen=True)
class Settings:
    """docs/lqg.md explains each, and says which were fitted."""

    cost: str = "human"  # or "env"
    arrival: float = 0.36  # s
    tolerance: float = 0.003  # m off the target, after arrival, that cost as much as 1 N
    leeway: float = 0.003  # m off the usual path, before arrival, that cost as much
    delay: float = 0.06  # s
    sensor_noise: float = 0.002  # m
    doubt: float = 0.3  # N √s of unforeseen force that the filter allows for
    learning_rate: float = 0.08
    forgetting: float = 0.016
    generalisation: float = 30  # degrees

    def __post_init__(self) -> None:
        if self.cost not in ("human", "env"):
            raise ValueError(f"cost must be 'human' or 'env', not {self.cost!r}")
        for name, value in vars(self).items():
            if name == "cost":
                continue
            number(name, value, *RANGES.get(name, (0, 100)))


RANGES = {
    "arrival": (0.01, 100),
    "tolerance": (1e-6, 1),
    "leeway": (1e-6, 1e6),
    "delay": (0, 1),
    "sensor_noise": (0, 1),
    "learning_rate": (0, 1),
    "forgetting": (0, 1),
    "generalisation": (1, inf),
}
HUMAN = Settings()
OPTIMAL = Settings(
    "env", delay=0, sensor_noise=0, doubt=0, learning_rate=0.5, forgetting=0, generalisation=inf
)


def chosen(optimal: bool, changes: dict[str, Any]) -> Settings:
    names = [each.name for each in fields(Settings)]
    if unknown := sorted(changes.keys() - names):
        raise TypeError(f"LQG has no setting {unknown[0]!r} (valid: optimal, {', '.join(names)})")
    return replace(OPTIMAL if flag("optimal", optimal) else HUMAN, **changes)
