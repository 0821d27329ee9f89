"""Run simulated subjects through an experiment."""

from collections.abc import Callable
from typing import Any

from motor_envs.lab import catalog, rollouts
from motor_envs.lab.experiments.design import Experiment
from motor_envs.lab.experiments.files import Source, load
from motor_envs.lab.experiments.recorder import Recorder, Recording
from motor_envs.lab.experiments.results import Results
from motor_envs.lab.experiments.schedule import make_env
from motor_envs.lab.seeds import base_seed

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
        recordings.append(run_subject(design, maker, seed, subject))
        on_subject()
    return Results.of(design, recordings, agent=maker.name, **settings, seed=seed)


def run_subject(
    design: Experiment,
    maker: catalog.Maker,
    seed: int,
    subject: int,
    after_trial: Callable[[Any, Recording], Any] | None = None,
) -> list[Recording]:
    """One subject's trials. `after_trial` sees the agent once it has learnt from each."""
    recordings: list[Recording] = []
    env = Recorder(make_env(design), base_seed(seed, "subject", subject), recordings.append)
    agent = maker(env, base_seed(seed, "agent", subject))
    while (done := len(recordings)) < design.trials:
        wanted = 1 if after_trial else design.trials - done
        if hasattr(agent, "learn"):
            agent.learn(trials=wanted)
        if len(recordings) == done:  # a planner, or a fixed policy
            for _ in range(wanted):
                rollouts.play(agent, env)
        if after_trial:
            after_trial(agent, recordings[-1])
    return recordings[: design.trials]
