"""Fig. 10 and Table 2: Fitts's law under the learnt gains."""

import gymnasium as gym
import numpy as np

from motor_envs.lab import measures, plots, rollouts
from motor_envs.lab.papers import pang_printed as printed
from motor_envs.lab.papers.claims import Claim
from motor_envs.lab.papers.pang_learning import HOLD, Courses
from motor_envs.lab.papers.pang_reaches import Fixed
from motor_envs.lab.report import Picture, Section
from motor_envs.lab.tables import pd
from motor_envs.physics.checks import Array

DISTANCE = 0.25
WIDTHS = 0.5 / np.arange(4, 64.5, 0.5)  # the paper does not list them; these give its Table 2


def entry_times(field: str, gain: Array, trials: int, seed: int) -> Array:
    """The mean time of first entry into a target of each width."""
    env = gym.make(f"ArmReach-{field}-v0", duration=1.5, **HOLD)
    task = rollouts.task_of(env)
    paths = rollouts.paths(Fixed(env, gain=gain), task, trials, seed)[..., :2].swapaxes(0, 1)
    time = task.dt * np.arange(paths.shape[1])
    return np.array([measures.entry_time(time, paths, (0, 0), w / 2).mean() for w in WIDTHS])


def study(courses: Courses, trials: int, seed: int) -> tuple[Section, list[Claim]]:
    figure, grid = plots.panels(3, 2, (8, 8), sharey=True, sharex="col")
    rows, claims = [], []
    for (log_axes, power_axes), (field, runs) in zip(grid, courses.items(), strict=True):
        times = entry_times(field, runs[0].gains[-1], trials, seed)
        log_axes.set(
            xlabel="log₂(2 d / γ)", ylabel="time to the target (s)", title=f"{field}, log law"
        )
        power_axes.set(xlabel="d / γ", title=f"{field}, power law")
        panels = ((log_axes, np.log2(2 * DISTANCE / WIDTHS)), (power_axes, DISTANCE / WIDTHS))
        fits = (
            measures.fit_fitts(DISTANCE, WIDTHS, times),
            measures.fit_fitts(DISTANCE, WIDTHS, times, "power"),
        )
        for fit, (axes, x) in zip(fits, panels, strict=True):
            intercept, slope = printed.FITTS[fit.law][field]
            theirs = fit._replace(intercept=intercept, slope=slope).predict(DISTANCE, WIDTHS)
            ours = fit.predict(DISTANCE, WIDTHS)
            axes.plot(x, times, "x", markersize=3, color=plots.SKY, label="simulated")
            axes.plot(x, ours, color=plots.BLUE, label="fit")
            axes.plot(x, theirs, "--", color=plots.RED, label="Table 2")
            axes.label_outer()
            rows.append(
                (
                    field,
                    fit.law,
                    f"{fit.intercept:.4f}",
                    f"{intercept:.4f}",
                    f"{fit.slope:.4f}",
                    f"{slope:.4f}",
                )
            )
            gap = np.abs(ours / theirs - 1).max()
            claims.append(
                Claim(
                    f"Table 2: the {fit.law} form of Fitts's law in the {field}",
                    f"α₀ {intercept}, α₁ {slope}",
                    f"α₀ {fit.intercept:.4f}, α₁ {fit.slope:.4f}, R² {fit.r_squared:.3f}",
                    gap < 0.05 and fit.r_squared > 0.9,
                    "R² over 0.9, and the fitted times within 5% of the paper's at every width",
                    f"The fitted times differ by up to {gap:.0%}.",
                )
            )
    grid[0, 0].legend(frameon=False)
    table = pd.DataFrame(rows, columns=["field", "law", "α₀", "printed α₀", "α₁", "printed α₁"])
    picture = Picture(
        "pang-10", figure, "Fig. 10. Time of first entry against the target's diameter γ."
    )
    note = "Table 2. The power law's α₀ is given as its logarithm, as the paper prints it."
    return Section("Pang et al.: Fitts's law", [picture, note, table]), claims
