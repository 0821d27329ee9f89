"""Agents beside people: each is run through each study's set-up, and measured as people were."""

from collections.abc import Iterable

import numpy as np

from motor_envs.extras import needs
from motor_envs.lab import catalog, plots, report
from motor_envs.lab.experiments.run import run
from motor_envs.lab.people.studies import studies
from motor_envs.lab.people.summaries import SUMMARIES

with needs("lab"):
    import pandas as pd

SDS = " (SDs)"  # ends the name of an agent's column of distances
QUICK_SHARE = 0.2  # of the subjects
SHOWN = 6  # SDs either way, in the figure


def scorecard(
    agents: Iterable[catalog.Choice] = ("olspi", "lqr", "lqg"), seed: int = 0, quick: bool = False
) -> pd.DataFrame:
    """A row for each figure of each study, and two columns for each agent: value and distance.

    `low` and `high` are 2 SDs from the people's mean, or the ends of its 95% interval.
    """
    choices = [agents] if isinstance(agents, str) else list(agents)
    names = [maker.name for maker in catalog.distinct(choices)]
    if not names:
        raise ValueError("the scorecard needs at least one agent")
    rows = []
    for study in studies():
        subjects = max(round((QUICK_SHARE if quick else 1) * study.experiment.subjects), 1)
        trials = [run(study.experiment, choice, seed, subjects).trials for choice in choices]
        for finding in study.findings:
            summary = SUMMARIES[finding.measure]
            row = {
                "study": ", ".join(filter(None, [study.name, finding.group])),
                "measure": summary.label,
                "people": finding.mean,
                "sd": finding.sd,
                **dict(zip(("low", "high"), finding.bounds, strict=True)),
                "fitted": finding.fitted,
                "subjects": subjects,
            }
            for name, table in zip(names, trials, strict=True):
                value = float(summary.by_subject(table).mean())
                row |= {name: value, name + SDS: finding.distance(value)}
            rows.append(row)
    return pd.DataFrame(rows)


def section(table: pd.DataFrame) -> report.Section:
    """The report's part for a table from `scorecard`."""
    # People's SDs in centimetres are so wide that an error of zero would pass.
    counted = table[~table["measure"].isin([s.label for s in SUMMARIES.values() if s.weak])]
    within = [
        f"{name} on {(counted[name + SDS].abs() <= 2).sum()} of {len(counted)}"
        for name in _agents(table)
    ]
    caption = (
        "Each agent's distance from the people's mean. The band is ±2 SD, or the 95% interval. "
        "An arrowhead is off the scale, and * marks a measure that LQG was fitted to."
    )
    return report.Section(
        "Agents against people",
        [
            f"Each agent is simulated in each study's set-up, as {table['subjects'].min()} to "
            f"{table['subjects'].max()} subjects. Within 2 SD of people, or inside "
            f"their 95% interval, leaving out the rows in centimetres: {'; '.join(within)}.",
            report.Picture("scorecard", _figure(counted.reset_index(drop=True)), caption),
            readable(table),
            "Errors are the largest lateral error of a reach. The hand in Avraham et al.'s study "
            "is far lighter than the simulated one, so read ratios before centimetres. An agent "
            "whose error does not change has no time constant.",
            "People's figures are derived from: " + " ".join(study.credit for study in studies()),
        ],
    )


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table as text, with each distance in brackets after its value."""
    shown = table[["study", "measure"]].assign(
        people=[
            f"{row.people:g} "
            + (f"({row.low:g} to {row.high:g})" if np.isnan(row.sd) else f"± {row.sd:g}")
            for row in table.itertuples()
        ]
    )
    for name in _agents(table):
        shown[f"{name} (SDs away)"] = [
            "none" if np.isnan(value) else f"{value:z.2f} ({away:+z.1f})"
            for value, away in zip(table[name], table[name + SDS], strict=True)
        ]
    return shown.assign(**{"LQG fitted to it": table["fitted"].map({True: "yes", False: "no"})})


def _agents(table: pd.DataFrame) -> list[str]:
    return [column.removesuffix(SDS) for column in table.columns if column.endswith(SDS)]


def _figure(table: pd.DataFrame) -> plots.Figure:
    figure, grid = plots.panels(1, 1, (8.5, 1.2 + 0.32 * len(table)))
    axes, names = grid[0, 0], _agents(table)
    axes.axvspan(-2, 2, color=plots.GREY, alpha=0.15, linewidth=0)
    axes.axvline(0, color=plots.GREY, linewidth=0.8)
    for i, name in enumerate(names):
        away = table[name + SDS].to_numpy()
        rows = np.arange(len(table)) + 0.6 * ((i + 0.5) / len(names) - 0.5)
        style = {"color": plots.COLOURS[i % len(plots.COLOURS)], "s": 28, "zorder": 3}
        inside = np.abs(away) <= SHOWN
        axes.scatter(away[inside], rows[inside], label=name.replace("$", r"\$"), **style)
        for beyond, marker in (away < -SHOWN, "<"), (away > SHOWN, ">"):
            axes.scatter(away[beyond].clip(-SHOWN, SHOWN), rows[beyond], marker=marker, **style)
    labels = [f"{r.study}: {r.measure}{' *' * r.fitted}" for r in table.itertuples()]
    axes.set_yticks(range(len(table)), labels, fontsize=9)
    axes.hlines(np.arange(1, len(table)) - 0.5, -SHOWN - 1, SHOWN + 1, "0.9", linewidth=0.5)
    axes.set(xlim=(-SHOWN - 0.4, SHOWN + 0.4), ylim=(len(table) - 0.5, -0.5))
    axes.set_xlabel("distance from people (SDs)")
    figure.legend(loc="outside upper right", ncols=min(len(names), 4), frameon=False)
    return figure
