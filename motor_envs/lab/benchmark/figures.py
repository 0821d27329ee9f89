"""The benchmark's figures."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from motor_envs.lab import plots
from motor_envs.lab.benchmark.training import GOOD_ENOUGH
from motor_envs.lab.report import Picture
from motor_envs.lab.tables import pd


def learning(curves: pd.DataFrame) -> Picture:
    figure, panels, colours = _regret_panels(curves, "environment steps")
    for (env, agent), points in curves.groupby(["env", "agent"], sort=False):
        grid = np.geomspace(points.steps.min(), points.steps.max(), 60)
        seeds = [
            100 * np.interp(np.log(grid), np.log(run.steps), run.regret)
            for _, run in points.groupby("seed")
        ]
        low, middle, high = np.quantile(seeds, [0, 0.5, 1], axis=0)
        panels[env].semilogx(grid, middle, color=colours[agent])
        panels[env].fill_between(grid, low, high, color=colours[agent], alpha=0.2, linewidth=0)
    caption = "Regret while learning: the median and range across seeds. The dotted line is 5%."
    return Picture("learning", _finished(figure, panels.values()), caption)


def sweep(overview: pd.DataFrame) -> Picture:
    swept = overview[overview.groupby("env").noise.transform("nunique") > 1]
    figure, panels, colours = _regret_panels(swept, "noise (multiple of the paper's)")
    for (env, agent), cells in swept.groupby(["env", "agent"], sort=False):
        low, middle, high = 100 * cells[["regret_low", "regret", "regret_high"]].to_numpy().T
        spread = [middle - low, high - middle]
        panels[env].errorbar(
            cells.noise, middle, spread, marker="o", capsize=3, color=colours[agent]
        )
    caption = "Final regret against the optimum for each noise: medians and 95% intervals."
    return Picture("noise", _finished(figure, panels.values()), caption)


def _regret_panels(
    rows: pd.DataFrame, xlabel: str
) -> tuple[plots.Figure, dict[str, plots.Axes], dict[str, str]]:
    """A panel for each env, and a colour for each agent."""
    envs = rows.env.unique()
    across = min(len(envs), 3)
    down = math.ceil(len(envs) / across)
    figure, grid = plots.panels(down, across, (1.5 + 3.6 * across, 3.4 * down))
    for axes, env in itertools.zip_longest(grid.flat, envs):
        axes.set(title=env, xlabel=xlabel, ylabel="regret (%)", visible=env is not None)
        axes.set_yscale("symlog", linthresh=0.1, linscale=0.4)  # regret can be zero or less
        axes.yaxis.set_major_formatter("{x:g}")
        axes.axhline(100 * GOOD_ENOUGH, color=plots.GREY, linestyle=":")
    colours = dict(zip(rows.agent.unique(), itertools.cycle(plots.COLOURS)))
    keys: list[Any] = [grid[0, 0].plot([], [], color=colour)[0] for colour in colours.values()]
    names = [name.replace("$", r"\$") for name in colours]
    figure.legend(keys, names, loc="outside right upper", frameon=False)
    return figure, dict(zip(envs, grid.flat, strict=False)), colours


def _finished(figure: plots.Figure, panels: Iterable[plots.Axes]) -> plots.Figure:
    for axes in panels:
        axes.set_ylim(bottom=min(0, axes.dataLim.ymin), top=1.5 * max(axes.dataLim.ymax, 5))
    return figure
