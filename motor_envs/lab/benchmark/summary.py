"""A benchmark's medians across seeds, their intervals, and its report."""

import numpy as np

from motor_envs.lab import catalog, report
from motor_envs.lab.benchmark import figures
from motor_envs.lab.tables import pd
from motor_envs.physics.checks import Array

CELL = ["env", "noise", "agent"]
FORMATS = {
    "cost": "{:.2f}",
    "regret": "{:.1%}",
    "success": "{:.0%}",
    "steps_to_5_percent": "{:,.0f}",
    "seconds": "{:.1f}",
}
RESAMPLES = 2000
METHOD = (
    "Each figure is the median across seeds, with its 95% bootstrap interval. Regret is the final "
    "policy's mean cost over the reference's, minus 1, on common trials that no agent trained on. "
    "The reference is the optimum (LQR) on ArmReach, and a near-optimum on a grid (MDP) on "
    "TargetJump. Steps to 5% is the first checkpoint with at most 5% regret."
)


def interval(values: Array) -> Array:
    """The median and its 95% bootstrap interval. A run that never got there counts as infinite."""
    resampled = np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))
    bounds = np.quantile(np.median(resampled, axis=1), [0.025, 0.975], method="nearest")
    return np.array([np.median(values), *bounds])


def table(results: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for cell, runs in results.groupby(CELL, sort=False):
        row = dict(zip(CELL, cell, strict=True))
        row |= {"knows_model": runs.knows_model.any(), "seeds": len(runs)}
        row |= {"steps": round(runs.steps.median()), "regret_error": runs.regret_error.max()}
        for name in FORMATS:
            missing = np.inf if name == "steps_to_5_percent" else np.nan
            values = runs[name].to_numpy(float, na_value=missing)
            row |= zip((name, f"{name}_low", f"{name}_high"), interval(values), strict=True)
        rows.append(row)
    return pd.DataFrame(rows)


def readable(overview: pd.DataFrame, intervals: bool = True) -> pd.DataFrame:
    """The table as text."""

    def cell(row: pd.Series, name: str) -> str:
        middle, low, high = (
            FORMATS[name].format(value) if np.isfinite(value) else "never" * bool(value > 0)
            for value in row[[name, f"{name}_low", f"{name}_high"]]
        )
        return f"{middle} ({low} to {high})" if intervals and low != high else middle

    shown = overview[["env"]].assign(
        agent=overview.agent + np.where(overview.knows_model, " (knows the model)", "")
    )
    if (overview.noise != 1).any():
        shown["noise"] = overview.noise.map("{:g}×".format)
    shown["steps"] = overview.steps.map("{:,}".format)
    for name in FORMATS:
        shown[name.replace("_to_5_percent", " to 5%")] = overview.apply(cell, axis=1, name=name)
    return shown


def sample_efficiency(overview: pd.DataFrame) -> pd.DataFrame:
    """O-LSPI's steps to 5% regret beside those of the quickest SB3 agent, on each env."""
    rows = []
    for env, cells in overview[overview.noise == 1].groupby("env", sort=False):
        steps = cells.set_index("agent").steps_to_5_percent
        deep = steps[steps.index.isin(catalog.SB3_NAMES)]
        if "olspi" in steps and len(deep) and np.isfinite(steps["olspi"]):
            reached = np.isfinite(deep.min())
            # If no SB3 agent got there, its budget is a lower bound.
            needed = deep.min() if reached else cells.set_index("agent").steps[deep.index].min()
            ratio, bound = needed / steps["olspi"], "" if reached else "over "
            rows.append(
                {
                    "env": env,
                    "O-LSPI's steps": f"{steps['olspi']:,.0f}",
                    "quickest SB3 agent": deep.idxmin() if reached else "none",
                    "its steps": f"{bound}{needed:,.0f}",
                    "ratio": f"{bound}{ratio:.0f}×",
                    "at least 50×": bool(ratio >= 50) if reached or ratio >= 50 else None,
                }
            )
    return pd.DataFrame(rows)


def sections(
    overview: pd.DataFrame, curves: pd.DataFrame, failures: pd.DataFrame
) -> list[report.Section]:
    error = overview.groupby("env", sort=False).regret_error.max().map("{:.2%}".format)
    worst = ", ".join(f"{value} on {env}" for env, value in error.items())
    precision = f"The largest standard error of any run's regret is {worst}."
    found = [report.Section("Results", [METHOD, readable(overview), precision])]
    if len(failures):
        found.insert(0, report.Section("Failed runs", [failures]))
    if len(usual := curves[(curves.noise == 1) & (curves.steps > 0)].dropna()):
        found.append(report.Section("Learning curves", [figures.learning(usual)]))
    if len(ratios := sample_efficiency(overview)):
        found.append(report.Section("Does O-LSPI need 50 times fewer steps?", [ratios]))
    if overview.noise.nunique() > 1:
        found.append(report.Section("Robustness to noise", [figures.sweep(overview)]))
    return found
