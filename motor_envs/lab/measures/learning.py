"""Learning curves: how measures change from trial to trial, across subjects."""

from typing import NamedTuple

import numpy as np

from motor_envs.extras import needs
from motor_envs.lab import plots
from motor_envs.lab.measures.fits import LearningFit, fit_learning
from motor_envs.lab.measures.recordings import groups

with needs("lab"):
    import pandas as pd


class Quantity(NamedTuple):
    column: str
    name: str
    unit: str = ""
    scale: float = 1  # from SI
    kind: str = "normal"  # of the trials that it is taken from

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def rows(self, trials: pd.DataFrame) -> pd.DataFrame:
        """The trials that have this quantity, with it as `value`, in its unit."""
        values = trials.get(self.column, np.nan)
        table = trials[["subject", "block", "step", "place"]].assign(value=values)
        table["value"] = self.scale * table["value"].astype(float)
        return table[(trials["kind"] == self.kind) & np.isfinite(table["value"])]


LATERAL = Quantity("max_lateral_error", "lateral error", "cm", plots.CM)
CATCH = LATERAL._replace(name="lateral error in catch trials", kind="catch")
SIZE = Quantity("error_size", "size of lateral error", "cm", plots.CM)
COMPENSATION = Quantity("force_compensation", "force compensation", kind="clamp")
ANTICIPATION = Quantity("anticipation", "anticipation", "cm", plots.CM)
COST, SUCCESS = Quantity("cost", "cost"), Quantity("success", "success", "%", 100)
FITTED = (SIZE, COMPENSATION, ANTICIPATION, COST)


def arranged(trials: pd.DataFrame) -> pd.DataFrame:
    """Adds each trial's `step` in its block, from 0, and its `place` on an axis of all blocks.

    Subjects line up block by block, even if their blocks differ in length or order.
    """
    names = trials["block"].astype("string").fillna("unnamed")
    table = trials.assign(
        subject=groups(trials, ["subject"]),
        block=pd.Categorical(names, names.unique()),
        kind=trials["kind"].astype(object).where(trials["kind"].isin(["catch", "clamp"]), "normal"),
        error_size=trials["max_lateral_error"].abs(),
    )
    step = table.groupby(["subject", "block"], observed=True).cumcount()
    lengths = step.groupby(table["block"], observed=True).max().to_numpy() + 1
    firsts = lengths.cumsum() - lengths + 1
    return table.assign(step=step, place=step + firsts[table["block"].cat.codes])


def fits(trials: pd.DataFrame, quantity: Quantity) -> dict[str, LearningFit]:
    """For each block, an exponential through the mean across subjects of each trial."""
    means = quantity.rows(trials).groupby(["block", "step"], observed=True)["value"].mean()
    return {
        block: fit_learning(curve, curve.index.get_level_values("step"))
        for block, curve in means.groupby("block", observed=True)
    }
