"""The discretised dynamics of each field that a batch uses. Each trial holds a place in it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from motor_envs.physics import checks
from motor_envs.physics.fields import NULL, Field
from motor_envs.physics.plants import Plant
from motor_envs.physics.records import Records, aligned
from motor_envs.tasks.task import Task

SPARE_FIELDS = 256  # a larger bank is cleared of the fields that no trial uses


class Bank:
    def __init__(self, task: Task) -> None:
        self._plant, self._dt = task.plant, task.dt
        self._places = _numbered([NULL, task.force_field])
        self._permanent = len(self._places)
        self._layout = np.dtype([("dynamics", np.int64), ("setup", float, (len(task.setup),))])
        self.samplers = aligned(*self._sampled(self._places))

    def setups(self, variants: Sequence[Task]) -> Records:
        """What starts a trial of each variant. Their fields join the bank."""
        fields = [variant.force_field for variant in variants]
        if new := [field for field in dict.fromkeys(fields) if field not in self._places]:
            self.samplers = aligned(self.samplers, *self._sampled(new))
            self._places = _numbered([*self._places, *new])
        rows = [(self._places[field], v.setup) for field, v in zip(fields, variants, strict=True)]
        return np.array(rows, self._layout)

    def tidy(self, places: NDArray[np.int64]) -> None:
        """If it has grown large, keep only the fields at `places`, which are renumbered."""
        if len(self._places) > SPARE_FIELDS:
            used = np.union1d(places, np.arange(self._permanent))
            places[...] = np.searchsorted(used, places)
            self.samplers = aligned(self.samplers[used])
            fields = list(self._places)
            self._places = _numbered(fields[i] for i in used)

    def _sampled(self, fields: Iterable[Field]) -> list[Records]:
        return [_sampler(self._plant, field, self._dt) for field in fields]


def _numbered(fields: Iterable[Field]) -> dict[Field, int]:
    return {field: place for place, field in enumerate(dict.fromkeys(fields))}


@lru_cache(maxsize=1024)
def _sampler(plant: Plant, field: Field, dt: float) -> Records:
    sampler = plant.sampler(field, dt)
    checks.whole("the draws of a plant's sampler", sampler["draws"].item(), 1, plant.size)
    return sampler
