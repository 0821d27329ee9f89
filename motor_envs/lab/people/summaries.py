"""The scorecard's measures, from a table of trials in blocks baseline, exposure and washout."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from motor_envs.extras import needs
from motor_envs.lab.measures import fit_learning
from motor_envs.lab.plots import CM

with needs("lab"):
    import pandas as pd

LATE = 10 / 26  # the closing share of the exposure: ten of Avraham et al.'s 26 recorded pairs
ERROR = "max_lateral_error"


class Summary(NamedTuple):
    label: str
    by_subject: Callable[[pd.DataFrame], pd.Series]
    weak: bool = False  # it depends on the weight of the hand, so is left out of the tally


def _free(trials: pd.DataFrame, block: str) -> pd.DataFrame:
    return trials[(trials["block"] == block) & (trials["kind"] == "normal")]


def _baseline(column: str, trials: pd.DataFrame) -> pd.Series:
    return _free(trials, "baseline").groupby("subject")[column].median()


def _first_error(block: str, trials: pd.DataFrame) -> pd.Series:
    return CM * _free(trials, block).groupby("subject")[ERROR].first()


def _late(kind: str, column: str, trials: pd.DataFrame) -> pd.Series:
    exposure = trials[trials["block"] == "exposure"]
    late = exposure.groupby("subject")["trial"].rank(pct=True) > 1 - LATE + 1e-9
    return exposure[late & (exposure["kind"] == kind)].groupby("subject")[column].mean()


def _late_error(trials: pd.DataFrame) -> pd.Series:
    return CM * _late("normal", ERROR, trials)


def _over_first(error: Callable[[pd.DataFrame], pd.Series], trials: pd.DataFrame) -> pd.Series:
    return error(trials) / _first_error("exposure", trials).abs()


def _time_constant(trials: pd.DataFrame) -> pd.Series:
    """One fit, to the subjects' mean. NaN if the error does not change."""
    curve = _free(trials, "exposure").groupby("trial")[ERROR].mean()
    return pd.Series([fit_learning(curve, curve.index).time_constant])


_after_effect = partial(_first_error, "washout")
SUMMARIES = {
    "time_to_peak": Summary("time to peak speed / duration", partial(_baseline, "time_to_peak")),
    "peak_to_mean": Summary("peak / mean speed", partial(_baseline, "peak_to_mean")),
    "movement_time": Summary("movement time, s", partial(_baseline, "movement_time")),
    "first_error": Summary(
        "first error in the field, cm", partial(_first_error, "exposure"), weak=True
    ),
    "late_error": Summary("late error, cm", _late_error, weak=True),
    "after_effect": Summary("after-effect, cm", _after_effect, weak=True),
    "late_ratio": Summary("late error / first error", partial(_over_first, _late_error)),
    "after_ratio": Summary("after-effect / first error", partial(_over_first, _after_effect)),
    "late_compensation": Summary(
        "late force compensation", partial(_late, "clamp", "force_compensation")
    ),
    "time_constant": Summary("learning time constant, trials", _time_constant),
}
