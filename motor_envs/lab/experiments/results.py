"""The tables of an experiment, and the files that they are written to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np

from motor_envs.extras import needs
from motor_envs.lab import output, report, tables
from motor_envs.lab.experiments.design import KINDS, Experiment
from motor_envs.lab.experiments.recorder import COLUMNS, Recording
from motor_envs.lab.measures.summary import sections
from motor_envs.lab.measures.trials import trial_table

with needs("lab"):
    import pandas as pd

FILES = ("samples.csv", "trials.csv", report.FILE)


@dataclass(frozen=True)
class Results:
    title: str
    settings: Mapping[str, Any]
    samples: pd.DataFrame  # a row for each instant
    trials: pd.DataFrame  # a row of measures for each trial

    @classmethod
    def of(
        cls, experiment: Experiment, subjects: Sequence[Sequence[Recording]], **settings: Any
    ) -> Self:
        recordings = [recording for subject in subjects for recording in subject]
        blocks = [block.name for block in experiment.blocks]
        labels = pd.DataFrame(
            {
                "subject": np.repeat(np.arange(len(subjects)) + 1, list(map(len, subjects))),
                "trial": [r.number for r in recordings],
                "block": pd.Categorical([r.trial.block for r in recordings], blocks),
                "kind": pd.Categorical([r.trial.kind for r in recordings], KINDS),
            }
        )
        rows = pd.DataFrame(
            np.concatenate([r.samples for r in recordings]), None, COLUMNS, copy=False
        )
        repeated = labels.take(labels.index.repeat([len(r.samples) for r in recordings]))
        samples = pd.concat([repeated.reset_index(drop=True), rows], axis=1)
        outcomes = labels[["subject", "trial"]].assign(
            cost=[r.cost for r in recordings], success=[r.success for r in recordings]
        )
        trials = trial_table(samples).merge(outcomes, on=["subject", "trial"])
        described = {"env": experiment.env, **experiment.options, "subjects": len(subjects)}
        plan = {f"block {b.name}": b.describe() for b in experiment.blocks}
        return cls(experiment.title, settings | described | plan, samples, trials)

    def write(
        self, folder: str | PathLike[str], overwrite: bool = False, with_report: bool = True
    ) -> None:
        """Write both tables, the report and its figures: all of them, or none."""
        with output.drafting(output.claim(folder, FILES, overwrite), overwrite) as draft:
            tables.write_csv(self.samples, draft / "samples.csv")
            tables.write_csv(self.trials, draft / "trials.csv")
            if with_report:
                report.write(draft, self.title, sections(self.samples, self.trials), self.settings)
