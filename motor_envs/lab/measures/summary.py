"""The sections of an experiment's report: what happened in each block, and how it was learnt."""

from collections.abc import Iterator

import numpy as np

from motor_envs.extras import needs
from motor_envs.lab import plots
from motor_envs.lab.measures import figures, generalisation, learning, series
from motor_envs.lab.measures.fits import LearningFit
from motor_envs.lab.measures.learning import Quantity
from motor_envs.lab.measures.recordings import KEYS, Recordings
from motor_envs.lab.report import Picture, Section

with needs("lab"):
    import pandas as pd

# What is drawn or listed is bounded, so that a report's size does not grow with the experiment.
SUBJECTS, BLOCKS, FITTED_BLOCKS, PROBLEMS = 5, 20, 100, 200
FEW = 5  # trials that count as early, or as late
TYPICAL = (
    Quantity("movement_time", "movement time", "s"),
    Quantity("time_to_peak", "time to peak / movement time"),
    Quantity("peak_speed", "peak speed", "m/s"),
    Quantity("peak_to_mean", "peak / mean speed"),
    Quantity("endpoint_error", "endpoint error", "cm", plots.CM),
    Quantity("initial_heading", "initial heading", "°"),
)
CURVES = (learning.LATERAL, *learning.FITTED, learning.SUCCESS)


def sections(samples: pd.DataFrame, trials: pd.DataFrame) -> list[Section]:
    """`trials` is the `trial_table` of `samples`, with `cost` and `success` if they are known."""
    trials = trials.reset_index(drop=True)
    table, problems = learning.arranged(trials), _problems(trials)
    if trials["problem"].notna().all():
        return [problems]
    curves = [quantity for quantity in CURVES if len(quantity.rows(table))]
    if learning.ANTICIPATION in curves and learning.SIZE in curves:
        # They would show which way the target jumped, not learning.
        curves = [each for each in curves if each not in (learning.SIZE, learning.LATERAL)]
    return [
        _blocks(table),
        *_movements(samples, trials, table),
        *([_learning(table, curves)] if curves else []),
        *generalisation.sections(table),
        problems,
    ]


def _blocks(table: pd.DataFrame) -> Section:
    blocks = table.groupby("block", observed=True)
    rows = {"subjects": blocks["subject"].nunique(), "trials": blocks.size()}
    for quantity in TYPICAL:
        rows[quantity.label] = _across_subjects(quantity.rows(table), "median")
    errors = learning.LATERAL.rows(table).groupby(["subject", "block"], observed=True)
    rows["lateral error, first trial (cm)"] = _across_subjects(errors.head(1))
    rows[f"lateral error, last {FEW} (cm)"] = _across_subjects(errors.tail(FEW))
    pushes = learning.COMPENSATION.rows(table).groupby(["subject", "block"], observed=True)
    rows[f"force compensation, last {FEW}"] = _across_subjects(pushes.tail(FEW))
    for quantity in (learning.CATCH, learning.ANTICIPATION, learning.COST, learning.SUCCESS):
        rows[quantity.label] = _across_subjects(quantity.rows(table))
    columns = {name: values.astype(str).to_dict() for name, values in rows.items() if len(values)}
    by_block = pd.DataFrame(columns, index=list(table["block"].cat.categories))
    if len(by_block) <= figures.COLUMNS:
        by_block = by_block.T.reset_index(names=" ", allow_duplicates=True)
    else:
        by_block = by_block.reset_index(names="block")
    note = (
        "Mean ± SD across subjects. Each subject gives the median of their trials for times, "
        "speeds, endpoint error and heading, and the mean for the rest. Force compensation is from "
        "clamp trials, and the rest from normal trials unless named. + is to the right."
    )
    return Section("Blocks", [note, by_block])


def _across_subjects(rows: pd.DataFrame, within: str = "mean") -> pd.Series:
    subjects = rows.groupby(["block", "subject"], observed=True)["value"].agg(within)
    spread = subjects.groupby("block", observed=True).agg(["mean", "std"])
    texts = [
        _number(mean) + ("" if np.isnan(sd) else f" ± {_number(sd)}") for mean, sd in spread.values
    ]
    return pd.Series(texts, spread.index, object)


def _number(value: float) -> str:
    return f"{value:z.{2 if abs(value) < 10 else 1}f}" if abs(value) < 1e4 else f"{value:.2g}"


def _movements(samples: pd.DataFrame, trials: pd.DataFrame, table: pd.DataFrame) -> list[Section]:
    examples = list(_examples(samples, trials, table))
    drawn = {example.block for example in examples}
    blocks = [block for block in table["block"].cat.categories if block in drawn]
    which = (
        f"The first and last {FEW} trials of each block (or as many as there are directions), "
        f"for up to {SUBJECTS} subjects."
    )
    paths, speeds = [], []
    for page, first in enumerate(range(0, len(blocks), figures.COLUMNS), 1):
        some, suffix = blocks[first : first + figures.COLUMNS], f"-{page}" * (page > 1)
        shown = [example for example in examples if example.block in some]
        caption = f"{which} Paths are to scale, from a common start. Circles mark the targets."
        paths.append(Picture(f"paths{suffix}", figures.paths(shown, some), caption))
        caption = "The normal trials among those paths (all, in a block with none), and their mean."
        speeds.append(Picture(f"speeds{suffix}", figures.speeds(shown, some), caption))
    total = table["block"].nunique()
    note = [f"{len(blocks)} of the {total} blocks are drawn."] * (len(blocks) < total)
    return [Section("Paths", [*note, *paths]), Section("Speed profiles", [*note, *speeds])]


def _examples(
    samples: pd.DataFrame, trials: pd.DataFrame, table: pd.DataFrame
) -> Iterator[figures.Example]:
    table = table[table["problem"].isna()]
    table = table[table["block"].isin(table["block"].unique()[:BLOCKS])]
    table = table[table.groupby("block", observed=True)["subject"].rank("dense") <= SUBJECTS]
    directions = ((table["direction"] / 22.5).round() % 16).value_counts(normalize=True)
    few = max(FEW, (directions > 0.04).sum())
    sessions = table.groupby(["subject", "block"], observed=True)
    ends = zip(figures.PHASES, (sessions.head(few), sessions.tail(few)), strict=True)
    chosen = pd.concat([rows.assign(phase=phase) for phase, rows in ends])
    keys = trials.loc[chosen.index, KEYS]
    nearby = [samples[key].isin(keys[key].unique()) for key in KEYS if key in samples]
    recordings = Recordings(samples[np.logical_and.reduce(nearby)])
    numbered = recordings.labels[KEYS].astype(object).reset_index(names="number")
    chosen["number"] = keys.astype(object).merge(numbered, "left")["number"].to_numpy()
    for stack in recordings.stacks(numbered["number"].isin(chosen["number"])):
        for row in chosen[chosen["number"].isin(stack.trials)].itertuples():
            i = np.searchsorted(stack.trials, row.number)
            start, speed = stack.position[i, 0], series.length(stack.velocity[i])
            path, target = stack.position[i] - start, stack.target_ends[1][i] - start
            t = stack.t[i] - row.onset
            yield figures.Example(row.block, row.phase, row.kind, t, path, speed, target)


def _learning(table: pd.DataFrame, curves: list[Quantity]) -> Section:
    caption = "Mean ± SD across subjects, trial by trial. Dashed lines part the blocks."
    if learning.COMPENSATION in curves:
        caption += " Unless a field was given, compensation is against the one last met."
    fitted = table[table["block"].cat.codes < FITTED_BLOCKS]
    columns = {
        quantity.name: {b: _constant(fit) for b, fit in learning.fits(fitted, quantity).items()}
        for quantity in learning.FITTED
        if quantity in curves
    }
    constants = pd.DataFrame(columns, index=list(fitted["block"].unique()))
    note = (
        "Time constants in trials, with 95% intervals, of an exponential fitted to each block's "
        "mean curve. A dash means too few trials, or no change that stands out from the noise."
    )
    picture = Picture("learning", figures.curves(table, curves), caption)
    return Section("Learning", [picture, note, constants.reset_index(names="block")])


def _constant(fit: LearningFit) -> str:
    if np.isnan(fit.time_constant):
        return "–"
    if np.isinf(fit.high):
        return f"over {fit.low:.1f}"
    if fit.low == 0:
        return f"under {fit.high:.1f}"
    return f"{fit.time_constant:.1f} ({fit.low:.1f} to {fit.high:.1f})"


def _problems(trials: pd.DataFrame) -> Section:
    unusable = trials.loc[trials["problem"].notna(), [*KEYS, "problem"]]
    noted = trials["note"].dropna()
    notes = [f"Measured, with a note in trials.csv: {_counted(noted)}."] * (not noted.empty)
    if unusable.empty:
        none = f"None: all {len(trials):,} trials were measured."
        return Section("Unusable trials", [none, *notes])
    causes = _counted(unusable["problem"])
    note = f"{len(unusable):,} of {len(trials):,} trials could not be measured: {causes}."
    if len(unusable) > PROBLEMS:
        note += f" These are the first {PROBLEMS}; trials.csv names them all."
    named = unusable.head(PROBLEMS).astype(object).map(str)
    return Section("Unusable trials", [note, named, *notes])


def _counted(remarks: pd.Series) -> str:
    return ", ".join(f"{remark} ({n:,})" for remark, n in remarks.value_counts().items())
