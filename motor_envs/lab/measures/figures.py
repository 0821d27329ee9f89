"""The figures of an experiment's report. `trials` is a table from `learning.arranged`."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from motor_envs.extras import needs
from motor_envs.lab import plots
from motor_envs.lab.measures import learning
from motor_envs.physics.checks import Array

with needs("lab"):
    import pandas as pd
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator

KINDS: dict[str, dict[str, Any]] = {
    "normal": {"color": plots.BLUE, "linestyle": "-"},
    "catch": {"color": plots.RED, "linestyle": "--"},
    "clamp": {"color": plots.BLACK, "linestyle": ":"},
}
PHASES: dict[str, dict[str, Any]] = {
    "first trials": {"color": plots.ORANGE, "linestyle": "--"},
    "last trials": {"color": plots.BLUE, "linestyle": "-"},
}
COLUMNS = 5  # blocks side by side
NAMED_BLOCKS = 40  # above a learning curve
WIDTH = 9  # inches


class Example(NamedTuple):
    block: str
    phase: str
    kind: str
    t: Array  # from the onset
    path: Array  # from the start
    speed: Array
    target: Array  # from the start


def paths(examples: Sequence[Example], blocks: Sequence[str]) -> plots.Figure:
    """Early trials above late ones, a block to a column, all to one scale."""
    points = plots.CM * np.vstack([part for e in examples for part in (e.path, e.target)])
    low, high = np.nanmin(points, 0), np.nanmax(points, 0)
    half = 0.55 * np.maximum(high - low, 0.6 * (high - low).max())
    limits = np.stack([(low + high) / 2 - half, (low + high) / 2 + half], 1)
    scale = min(3, (WIDTH - 0.8) / len(blocks) * half.max() / half[0]) / half.max()
    size = (max(3.5, len(blocks) * (scale * half[0] + 0.2) + 0.8), 2 * scale * half[1] + 2)
    figure, grid = plots.panels(2, len(blocks), size, sharex=True, sharey=True)
    figure.set_layout_engine("compressed")
    for axes, block, phase, shown in _cells(grid, examples, blocks):
        for example in sorted(shown, key=lambda e: e.kind != "normal"):
            plots.draw_paths(axes, *example.path.T, alpha=0.7, **KINDS[example.kind])
            axes.plot(*plots.CM * example.target, "o", color=plots.GREY, fillstyle="none")
        axes.set(xlim=limits[0], ylim=limits[1], aspect="equal", xlabel="x (cm)", ylabel="y (cm)")
        axes.set_title(f"{_short(block)}\n{phase}", fontsize=10, parse_math=False)
        axes.label_outer()
    if (kinds := {example.kind for example in examples}) != {"normal"}:
        _legend(figure, {kind: style for kind, style in KINDS.items() if kind in kinds})
    return figure


def speeds(examples: Sequence[Example], blocks: Sequence[str]) -> plots.Figure:
    size = (min(WIDTH, 1.5 + 2.8 * len(blocks)), 3)
    figure, grid = plots.panels(1, len(blocks), size, sharex=True, sharey=True)
    for axes, block, phase, shown in _cells([grid[0]] * 2, examples, blocks):
        if normal := [e for e in shown if e.kind == "normal"] or shown:
            for example in normal:
                colour = PHASES[phase]["color"]
                axes.plot(example.t, example.speed, color=colour, linewidth=0.5, alpha=0.25)
            t = np.linspace(0, np.median([e.t[-1] for e in normal]), 200)
            held = [np.interp(t, e.t, e.speed, right=np.nan) for e in normal]
            axes.plot(t, np.nanmean(held, 0), linewidth=2, zorder=3, **PHASES[phase])
        axes.set(xlabel="time from onset (s)", ylabel="speed (m/s)")
        axes.set_title(_short(block), fontsize=10, parse_math=False)
        axes.label_outer()
    grid[0, 0].set(xlim=max(-0.1, grid[0, 0].get_xlim()[0]), ylim=0)
    _legend(figure, PHASES)
    return figure


def curves(trials: pd.DataFrame, quantities: Sequence[learning.Quantity]) -> plots.Figure:
    figure, grid = plots.panels(len(quantities), 1, (WIDTH, 1 + 1.6 * len(quantities)), sharex=True)
    spans = trials.groupby("block", observed=True)["place"].agg(["min", "max"])
    for axes, quantity in zip(grid[:, 0], quantities, strict=True):
        _curve(axes, quantity.rows(trials), joined=quantity.kind == "normal")
        if quantity is learning.LATERAL and len(catches := learning.CATCH.rows(trials)):
            means = catches.groupby("place")["value"].mean()
            axes.plot(means.index, means, "x", color=plots.RED, markersize=4, label="catch trials")
            figure.legend(loc="outside lower center", frameon=False)
        if quantity in (learning.LATERAL, learning.COMPENSATION, learning.ANTICIPATION):
            axes.axhline(0, color=plots.GREY, linewidth=0.5)
        if quantity is learning.SUCCESS:
            axes.set_ylim(-5, 105)
        edges, across = spans["min"].iloc[1:] - 0.5, axes.get_xaxis_transform()
        axes.vlines(edges, 0, 1, plots.GREY, "--", linewidth=0.7, transform=across)
        axes.set_ylabel(textwrap.fill(quantity.label, 15))
    grid[-1, 0].set(xlabel="trial", xlim=(0, spans["max"].max() + 1))
    grid[-1, 0].xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    if len(spans) <= NAMED_BLOCKS:
        names, middles = [_short(name) for name in spans.index], spans.mean(axis=1).to_numpy()
        room = np.diff(middles).min(initial=np.inf) / spans["max"].max() * 90  # in letters
        top = grid[0, 0].secondary_xaxis("top")
        top.set_xticks(
            middles, names, parse_math=False, rotation=90 * (max(map(len, names)) > room)
        )
        top.tick_params(length=0)
        top.spines["top"].set_visible(False)
    figure.align_ylabels()
    return figure


def _curve(axes: plots.Axes, rows: pd.DataFrame, joined: bool) -> None:
    """The mean and SD across subjects. Lines break between blocks."""
    table = rows.groupby(["block", "place"], observed=True)["value"].agg(["mean", "std"])
    breaks = np.flatnonzero(np.diff(table.index.codes[0])) + 1
    x, mean, sd = (
        np.insert(np.asarray(values, float), breaks, np.nan)
        for values in (table.index.get_level_values("place"), table["mean"], table["std"])
    )
    if joined:
        axes.fill_between(x, mean - sd, mean + sd, color=plots.BLUE, alpha=0.2, linewidth=0)
    else:
        axes.vlines(x, mean - sd, mean + sd, color=plots.BLUE, alpha=0.3)
    style, size = ("o-", 1.5) if joined else ("o", 3)
    axes.plot(x, mean, style, color=plots.BLUE, linewidth=1, markersize=size)


def _cells(
    grid: Any, examples: Sequence[Example], blocks: Sequence[str]
) -> Iterator[tuple[plots.Axes, str, str, list[Example]]]:
    for row, phase in zip(grid, PHASES, strict=True):
        for axes, block in zip(row, blocks, strict=True):
            yield axes, block, phase, [e for e in examples if (e.block, e.phase) == (block, phase)]


def _legend(figure: plots.Figure, styles: dict[str, dict[str, Any]]) -> None:
    lines = [Line2D([], [], label=name, **style) for name, style in styles.items()]
    figure.legend(handles=lines, loc="outside lower center", ncols=len(lines), frameon=False)


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 16 else f"{name[:10]}…{name[-5:]}"
