"""Measure a table of samples, and write what a simulated run writes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from motor_envs.lab import output, report, tables
from motor_envs.lab.experiments.design import KINDS
from motor_envs.lab.measures.summary import sections
from motor_envs.lab.measures.trials import trial_table
from motor_envs.lab.tables import pd
from motor_envs.physics.fields import Field

FILES = ("trials.csv", report.FILE)


def analyze(
    samples: pd.DataFrame,
    folder: Path,
    title: str,
    settings: Mapping[str, Any],
    overwrite: bool,
    field: Field | None = None,
) -> pd.DataFrame:
    trials = trial_table(samples, field)
    with output.drafting(folder, overwrite) as draft:
        tables.write_csv(trials, draft / "trials.csv")
        report.write(draft, title, sections(*map(_kinds_apart, (samples, trials))), settings)
    return trials


def _kinds_apart(table: pd.DataFrame) -> pd.DataFrame:
    """Kinds that we do not know get blocks of their own, so that the report never pools them."""
    if "kind" not in table or (known := table.kind.isin(KINDS)).all():
        return table
    block = table.block.astype(str) if "block" in table else "all"
    return table.assign(block=(block + ", " + table.kind.astype(str)).mask(known, block))
