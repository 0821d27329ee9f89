"""A row of measures for each trial in a long table of samples, simulated or recorded."""

from itertools import compress

import numpy as np

from motor_envs.extras import needs
from motor_envs.lab.measures import channel, paths, series, speed
from motor_envs.lab.measures.recordings import KEYS, Recordings, Stack, groups
from motor_envs.lab.measures.screening import Flags
from motor_envs.physics.checks import Array
from motor_envs.physics.fields import Field

with needs("lab"):
    import pandas as pd

MEASURES = [
    *("direction", "distance", "onset", "movement_time", "time_to_peak", "peak_speed"),
    *("peak_to_mean", "final_speed", "max_lateral_error", "endpoint_error", "initial_heading"),
    *("jump", "jump_time", "anticipation", "force_compensation"),
]
# To count as moving, the hand must get this far from the start: in m, and as a share of the reach.
LEAST_EXTENT, LEAST_SHARE = 0.001, 0.1


def trial_table(samples: pd.DataFrame, field: Field | None = None) -> pd.DataFrame:
    """Needs the columns trial, t, x and y. A trial with a `problem` has no measures.

    Force compensation is against `field`, or else against one fitted to the normal trials.
    """
    recordings = Recordings(samples)
    labels, displaced = recordings.labels, _displaced(recordings)
    usable = labels["problem"].isna().to_numpy()
    names = [*MEASURES, "extent", "aimed", "aim_x", "aim_y", "line_x", "line_y"]
    found = {name: np.full(len(labels), np.nan) for name in names}
    for stack in recordings.stacks(usable):
        for name, values in _measure(stack, displaced[stack.trials]).items():
            found[name][stack.trials] = values
    table = pd.DataFrame(found)

    reach = table["distance"].where(table["aimed"] == 1, table["extent"].median())
    moved = table["extent"] > np.maximum(LEAST_EXTENT, LEAST_SHARE * reach)
    problem = labels["problem"].mask(usable & ~(moved & (table["peak_speed"] > 0)), "no movement")
    problem = problem.mask(problem.isna() & (table["distance"] == 0), "starts at its target")
    usable = problem.isna().to_numpy()
    table.loc[~usable] = np.nan

    when, aim = _probe_times(table["jump_time"], labels), table[["aim_x", "aim_y"]].to_numpy()
    anticipation = np.full(len(table), np.nan)
    for stack in recordings.stacks(usable & ~np.isnan(when)):
        rows = stack.trials
        anticipation[rows] = paths.anticipation(stack.t, stack.position, aim[rows], when[rows])
    line = table[["line_x", "line_y"]].to_numpy()
    table["anticipation"] = anticipation
    table["force_compensation"], no_field = channel.compensation(recordings, usable, line, field)
    cut = table["time_to_peak"].isin([0, 1]).to_numpy()
    table.loc[cut, ["movement_time", "time_to_peak", "peak_to_mean"]] = np.nan
    notes = recordings.notes | {"speed peaks at an end": cut, "field or force unknown": no_field}
    remarks = {"problem": problem.astype("string"), "note": _joined(notes).where(usable)}
    return pd.concat([labels[KEYS], table[MEASURES]], axis=1).assign(**remarks)


def _joined(notes: dict[str, Flags]) -> pd.Series:
    texts = ["; ".join(compress(notes, row)) or None for row in zip(*notes.values(), strict=True)]
    return pd.Series(texts, dtype="string")


def _measure(stack: Stack, displaced: Flags) -> dict[str, Array]:
    t, position, start = stack.t, stack.position, stack.position[:, 0]
    movement = speed.movement(t, stack.velocity)
    aim, target, jump_time = _targets(stack, displaced)
    aimed = np.isfinite(target.sum(1))
    if not aimed.all():
        stop = series.position_at(t, position, movement.end)
        aim, target = (np.where(aimed[:, None], point, stop) for point in (aim, target))
    line = aim - start
    return {name: value for name, value in movement._asdict().items() if name in MEASURES} | {
        "direction": np.degrees(np.arctan2(line[:, 1], line[:, 0])).round(9) % 360,
        "distance": series.length(line),
        "final_speed": series.length(stack.velocity[:, -1]),
        "max_lateral_error": paths.max_lateral_error(position, target),
        "endpoint_error": np.where(aimed, paths.endpoint_error(position, target), np.nan),
        "initial_heading": paths.initial_heading(position, aim),
        "jump": np.where(aimed, series.rightward(target - aim, series.unit(line)), np.nan),
        "jump_time": jump_time,
        "extent": series.length(position - start[:, None]).max(1),
        "aimed": aimed.astype(float),
        "aim_x": aim[:, 0],
        "aim_y": aim[:, 1],
        "line_x": line[:, 0],
        "line_y": line[:, 1],
    }


def _targets(stack: Stack, displaced: Flags) -> tuple[Array, Array, Array]:
    """The target before and after any jump, and the time of the jump."""
    first, last = stack.target_ends
    jumped = series.length(stack.target - first[:, None]) > LEAST_EXTENT
    time = np.where(jumped.any(1), series.pick(stack.t, jumped.argmax(1)), np.nan)
    early = displaced & np.isnan(time)
    return np.where(early[:, None], 0, first), last, np.where(early, 0, time)


def _displaced(recordings: Recordings) -> Flags:
    """Trials whose target jumped at t = 0, which leaves no change to see.

    They are known by TargetJump's layout, which must hold exactly throughout the table.
    """
    x, y, target_x, target_y = map(recordings.first, ("x", "y", "target_x", "target_y"))
    laid_out = (x == 0) & (y < 0) & (target_y == 0)
    return laid_out & (np.abs(target_x) > 0) & laid_out[~np.isnan(x + y + target_y)].all()


def _probe_times(jump_time: pd.Series, labels: pd.DataFrame) -> Array:
    """A trial with no jump takes the median time of its block's jumps, or else of all jumps."""
    when = jump_time
    for keys in (["subject", "block"], ["block"]):
        group = groups(labels, keys)
        medians = jump_time.groupby(group).quantile(0.5, interpolation="higher").to_numpy()
        when = when.fillna(pd.Series(medians[group]))
    return when.fillna(jump_time.quantile(0.5, interpolation="higher")).to_numpy()
