"""Run simulated subjects through an experiment."""

import math
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from motor_envs.lab import catalog, workers
from motor_envs.lab.experiments.cohort import run_cohort
from motor_envs.lab.experiments.design import Experiment
from motor_envs.lab.experiments.files import Source, load
from motor_envs.lab.experiments.recorder import Recording
from motor_envs.lab.experiments.results import Results
from motor_envs.lab.experiments.subjects import Subject, subject_seed

MAX_SAMPLES = 50_000_000  # rows, which take about 300 bytes each while the tables are made
COHORT = 512  # subjects of a planner in one batch
WORTH_WORKERS = 15.0  # seconds of work, past which other processes repay their start
JOB_SECONDS = 2.0

Part = tuple[range, list[list[Recording]]]  # some subjects, and the trials of each


def run(
    experiment: Source,
    agent: catalog.Choice | None = None,
    seed: int = 0,
    subjects: int | None = None,
    on_progress: Callable[[int, int], Any] = lambda done, total: None,
    **settings: Any,
) -> Results:
    """Each subject is a new agent, made with `settings`. `subjects` overrides the experiment's."""
    design = load(experiment).with_subjects(subjects)
    task = design.task
    rows = design.subjects * design.trials * (task.steps + 1)
    if rows > MAX_SAMPLES:
        raise ValueError(
            f"this would record {rows:,} samples and the limit is {MAX_SAMPLES:,}: "
            "run fewer subjects at a time, with another seed each time"
        )
    maker = catalog.maker(catalog.default_for(task) if agent is None else agent, **settings)
    first = Subject(design, maker, seed, 0)
    on_progress(0, design.subjects)
    if getattr(first.agent, "planner", False):
        parts = _cohorts(design, first.agent.learn(), seed)
    else:
        parts = _learners(design, maker, seed, first)
    done: dict[int, list[Recording]] = {}
    for indices, recordings in parts:
        done.update(zip(indices, recordings, strict=True))
        on_progress(len(done), design.subjects)
    in_order = [done[index] for index in range(design.subjects)]
    return Results.of(design, in_order, agent=maker.name, **settings, seed=seed)


def _cohorts(design: Experiment, planner: Any, seed: int) -> Iterator[Part]:
    for indices in _split(range(design.subjects), COHORT):
        yield indices, run_cohort(design, planner, [subject_seed(seed, i) for i in indices])


def _learners(
    design: Experiment, maker: catalog.Maker, seed: int, first: Subject
) -> Iterator[Part]:
    """Here while the work left is short, and then on all cores, with the same results."""
    yield range(1), [first.advance(design.trials)]  # its time includes compiling, so says little
    for index in range(1, design.subjects):
        began = time.perf_counter()
        yield range(index, index + 1), [Subject(design, maker, seed, index).advance(design.trials)]
        seconds, rest = time.perf_counter() - began, range(index + 1, design.subjects)
        if workers.cores() > 1 and seconds * len(rest) > WORTH_WORKERS:
            work = partial(_subjects, design, maker.pickled(), seed)
            jobs = _split(rest, math.ceil(JOB_SECONDS / seconds))
            with closing(workers.locally(work, jobs, workers.cores())) as finishing:
                yield from ((indices, future.result()) for indices, future in finishing)
            return


def _subjects(design: Experiment, maker: bytes, seed: int, indices: range) -> list[list[Recording]]:
    make = pickle.loads(maker)
    return [Subject(design, make, seed, index).advance(design.trials) for index in indices]


def _split(indices: range, size: int) -> list[range]:
    return [indices[first : first + size] for first in range(0, len(indices), size)]
