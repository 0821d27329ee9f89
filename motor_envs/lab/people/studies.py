"""The studies in studies.toml, as values."""

import math
import tomllib
from importlib import resources
from typing import NamedTuple

from motor_envs.lab.experiments import Experiment


class Finding(NamedTuple):
    """What people did: a mean, and either the SD across them or a 95% interval."""

    measure: str
    mean: float
    sd: float = math.nan
    interval: tuple[float, float] | None = None
    group: str = ""
    fitted: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.interval or (self.mean - 2 * self.sd, self.mean + 2 * self.sd)
        return low, high

    def distance(self, value: float) -> float:
        """In SDs. The ends of an interval count as ±2, on a log scale."""
        if self.interval is None:
            return (value - self.mean) / self.sd
        end = self.bounds[value > self.mean]
        return 2 * math.log(value / self.mean) / abs(math.log(end / self.mean))


class Study(NamedTuple):
    name: str
    credit: str
    experiment: Experiment
    findings: tuple[Finding, ...]


def studies() -> list[Study]:
    text = resources.files(__package__).joinpath("studies.toml").read_text("utf-8")
    return [
        Study(
            study["name"],
            study["credit"],
            Experiment.from_mapping(study["experiment"], title=study["name"]),
            tuple(Finding(**figure) for figure in study["figures"]),
        )
        for study in tomllib.loads(text)["study"]
    ]
