"""Run simulated subjects through an experiment."""

from collections.abc import Callable
from typing import Any

from motor_envs.lab import catalog
from motor_envs.lab.experiments.files import Source, load
from motor_envs.lab.experiments.results import Results
from motor_envs.lab.experiments.subjects import Subject

MAX_SAMPLES = 50_000_000  # rows, which take about 250 bytes each while the tables are made


def run(
    experiment: Source,
    agent: catalog.Choice | None = None,
    seed: int = 0,
    subjects: int | None = None,
    on_subject: Callable[[], Any] = lambda: None,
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
    recordings = []
    for subject in range(design.subjects):
        recordings.append(Subject(design, maker, seed, subject).advance(design.trials))
        on_subject()
    return Results.of(design, recordings, agent=maker.name, **settings, seed=seed)
