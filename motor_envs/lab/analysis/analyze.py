"""Measure a table of samples, and write what a simulated run writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from motor_envs.lab import output, report, tables
from motor_envs.lab.measures.summary import sections
from motor_envs.lab.measures.trials import trial_table
from motor_envs.lab.tables import pd

FILES = ("trials.csv", report.FILE)


def analyze(
    samples: pd.DataFrame, folder: Path, title: str, settings: Mapping[str, Any], overwrite: bool
) -> pd.DataFrame:
    trials = trial_table(samples)
    with output.drafting(folder, overwrite) as draft:
        tables.write_csv(trials, draft / "trials.csv")
        report.write(draft, title, sections(samples, trials), settings)
    return trials
