"""An experiment as checked values, and the order of trials that it gives a subject."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from motor_envs.interfaces.registration import find_id, task_for
from motor_envs.physics import checks
from motor_envs.tasks.task import Task

KINDS = ("normal", "catch", "clamp")
FIELD_OF_KIND = {"catch": "NF", "clamp": "clamp"}
MAX_SUBJECTS = 100_000
MAX_TRIALS = 100_000  # for each subject
MAX_BLOCKS = 1000
MAX_CONDITIONS = 1000  # in a block


class Mistake(ValueError):
    """Something wrong in one table of an experiment: "options", a block's number, or the top."""

    def __init__(self, cause: str, table: str | int | None = None) -> None:
        place = f"block {table}: " if isinstance(table, int) else f"[{table}]: " if table else ""
        super().__init__(place + cause)
        self.cause, self.table = cause, table


class Trial(NamedTuple):
    block: str
    kind: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Block:
    name: str
    trials: int
    conditions: tuple[Mapping[str, Any], ...]  # reset options, which the trials share evenly
    catch: int
    clamp: int

    def draw(self, rng: np.random.Generator) -> list[Trial]:
        """Each condition comes once before any repeats. The first trial is normal if any is."""
        rounds = math.ceil(self.trials / len(self.conditions))
        order = rng.permuted(np.tile(np.arange(len(self.conditions)), (rounds, 1)), axis=1).ravel()
        order = order[: self.trials]
        # Odd trials are dealt to the conditions in turn, each at a random one of its trials.
        turn, lots = np.empty(self.trials), np.append(1, rng.random(self.trials - 1))
        for offset, condition in enumerate(rng.permutation(len(self.conditions))):
            own = order == condition
            turn[own] = offset + len(self.conditions) * lots[own].argsort().argsort()
        turn[0] = np.inf
        kinds = np.zeros(self.trials, int)
        kinds[turn.argsort()[: self.catch + self.clamp]] = [1] * self.catch + [2] * self.clamp
        return [self._trial(KINDS[k], i) for k, i in zip(kinds, order, strict=False)]

    def describe(self) -> str:
        odd = f" ({self.catch} catch, {self.clamp} clamp)" if self.catch or self.clamp else ""
        values = {key: dict.fromkeys(c[key] for c in self.conditions) for key in self.conditions[0]}
        listed = [f"{key} = {' or '.join(map(str, each))}" for key, each in values.items()]
        return "; ".join([f"{self.trials} trials{odd}", *listed])

    def _trial(self, kind: str, condition: int) -> Trial:
        options = self.conditions[condition]
        if kind in FIELD_OF_KIND:
            options = {**options, "field": FIELD_OF_KIND[kind]}
        return Trial(self.name, "clamp" if options.get("field") == "clamp" else kind, options)


@dataclass(frozen=True)
class Experiment:
    title: str
    env: str
    subjects: int
    options: Mapping[str, Any]
    blocks: tuple[Block, ...]

    @property
    def task(self) -> Task:
        return task_for(self.env, self.options)

    @property
    def trials(self) -> int:
        """How many each subject does."""
        return sum(block.trials for block in self.blocks)

    @property
    def variants(self) -> list[Task]:
        """The task in each condition of each block."""
        task = self.task
        return [task.with_options(each) for block in self.blocks for each in block.conditions]

    def with_subjects(self, subjects: int | None) -> Self:
        wanted = self.subjects if subjects is None else subjects
        return replace(self, subjects=checks.whole("subjects", wanted, 1, MAX_SUBJECTS))

    def draw(self, rng: np.random.Generator) -> list[Trial]:
        return [trial for block in self.blocks for trial in block.draw(rng)]

    @classmethod
    def from_mapping(cls, given: Mapping[str, Any], title: str = "Experiment") -> Self:
        """Check an experiment laid out as its TOML file is."""
        with _within(None):
            top = _spelt(given, ("title", "env", "subjects", "options", "block"), ("env", "block"))
            env = find_id(top["env"])
            subjects = checks.whole("subjects", top.get("subjects", 1), 1, MAX_SUBJECTS)
            if not isinstance(top["block"], list | tuple):
                raise TypeError("each block needs the header [[block]], with double brackets")
            checks.whole("the number of blocks", len(top["block"]), 1, MAX_BLOCKS)
        with _within("options"):
            options = _spelt(top.get("options", {}), task_for(env, {}).keyword_names())
            # TOML has no None.
            options = {k: None if str(v).lower() == "none" else v for k, v in options.items()}
            task = task_for(env, options)
        blocks: list[Block] = []
        for number, block in enumerate(top["block"], start=1):
            with _within(number):
                blocks.append(_block(block, task, f"block {number}"))
                if blocks[-1].name in {earlier.name for earlier in blocks[:-1]}:
                    raise ValueError(f"the name {blocks[-1].name!r} is taken by an earlier block")
                checks.whole("the total of trials", sum(b.trials for b in blocks), 1, MAX_TRIALS)
        return cls(str(top.get("title", title)), env, subjects, options, tuple(blocks))


def _block(given: Any, task: Task, name: str) -> Block:
    shares = tuple(FIELD_OF_KIND) if "field" in task.trial_options else ()
    block = _spelt(given, ("name", "trials", *shares, *task.trial_options), ("trials",))
    trials = checks.whole("trials", block["trials"], 1, MAX_TRIALS)
    catch, clamp = (checks.number(key, block.get(key, 0), 0, 1) for key in FIELD_OF_KIND)
    if catch + clamp > 1 + 1e-9:
        raise ValueError(
            f"catch and clamp are shares of the trials, but add up to {catch + clamp:g}"
        )
    catches = math.floor(catch * trials + 0.5)
    clamps = min(math.floor(clamp * trials + 0.5), trials - catches)
    for key, share, number in (("catch", catch, catches), ("clamp", clamp, clamps)):
        if share and not number:
            raise ValueError(f"a {key} share of {share:g} is less than one of {trials} trials")

    choices = {
        key: block[key] if task.is_several(key, block[key]) else [block[key]]
        for key in task.trial_options
        if key in block
    }
    count = math.prod(map(len, choices.values()))
    checks.whole(f"the number of combinations of {', '.join(choices)}", count, 1, MAX_CONDITIONS)
    conditions = []
    for values in itertools.product(*choices.values()):
        variant = task.with_options(dict(zip(choices, values, strict=True)))
        variant.plant.sampler(variant.force_field, variant.dt)  # refuses a wildly unstable field
        variant.check_feasible()
        conditions.append({key: getattr(variant, key) for key in choices})
    return Block(str(block.get("name", name)), trials, tuple(conditions), catches, clamps)


def _spelt(table: Any, valid: Iterable[str], required: Iterable[str] = ()) -> dict[str, Any]:
    """The table with its keys, typed in any letter case, spelt as in `valid`."""
    if not isinstance(table, Mapping):
        raise TypeError(f"expected a table of keys and values, not {table!r}")
    spelt = {checks.spelt("key", key, valid): value for key, value in table.items()}
    if len(spelt) < len(table):
        raise ValueError(f"a key is given twice among {', '.join(table)}")
    if missing := [key for key in required if key not in spelt]:
        raise ValueError(f"{missing[0]!r} is missing")
    return spelt


@contextmanager
def _within(table: str | int | None) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise Mistake(str(error), table) from None
