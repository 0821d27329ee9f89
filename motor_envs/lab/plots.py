"""The look that all figures share: print-ready, with colours that colour-blind readers can tell."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motor_envs.extras import needs

with needs("lab"):
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import Circle

# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, YELLOW, BLACK = "#CC79A7", "#56B4E9", "#F0E442", "#000000"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK, YELLOW)
GREY = "#777777"
CM = 100  # in a metre


def panels(rows: int, columns: int, size: tuple[float, float], **layout: Any) -> tuple[Figure, Any]:
    """A figure of `size` inches and its 2-D array of axes. It needs no display and no pyplot."""
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **layout)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_prop_cycle(color=COLOURS)
    return figure, grid


def draw_paths(axes: Axes, x: ArrayLike, y: ArrayLike, width: float = 0.9, **style: Any) -> None:
    """Hand paths given in metres, one to a column, drawn to scale in centimetres."""
    axes.plot(CM * np.asarray(x), CM * np.asarray(y), linewidth=width, **style)
    axes.set(aspect="equal", xlabel="x (cm)", ylabel="y (cm)")


def draw_target(axes: Axes, radius: float, x: float = 0, y: float = 0) -> None:
    axes.add_patch(Circle((CM * x, CM * y), CM * radius, fill=False, color=GREY, zorder=3))


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=150, bbox_inches="tight")  # equal aspect can push labels out
