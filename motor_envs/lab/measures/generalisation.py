"""How errors and force compensation vary with the direction of the reach."""

from motor_envs.lab import plots
from motor_envs.lab.measures import learning
from motor_envs.lab.report import Picture, Section
from motor_envs.lab.tables import pd

MOST_DIRECTIONS = 24  # more are not targets, but the scatter of where movements ended
MOST_BLOCKS = len(plots.COLOURS)


def sections(table: pd.DataFrame) -> list[Section]:
    """`table` is as `learning.arranged` gives it. Nothing, unless there are a few directions."""
    direction = table["direction"].round() % 360
    shown = [q for q in (learning.LATERAL, learning.COMPENSATION) if len(q.rows(table))]
    if not shown or not 2 < direction.nunique() <= MOST_DIRECTIONS:
        return []
    blocks = list(table["block"].cat.categories[:MOST_BLOCKS])
    figure, grid = plots.panels(1, len(shown), (2 + 4 * len(shown), 3.4))
    for axes, quantity in zip(grid[0], shown, strict=True):
        rows = quantity.rows(table).assign(direction=direction)
        for block, colour in zip(blocks, plots.COLOURS, strict=False):
            means = rows[rows["block"] == block].groupby(["direction", "subject"])["value"].mean()
            spread = means.groupby("direction").agg(["mean", "std"]).fillna(0)
            axes.errorbar(spread.index, spread["mean"], spread["std"], fmt="o-", color=colour)
        axes.set(
            xlabel="direction of the reach (°)", ylabel=quantity.label, xticks=range(0, 360, 45)
        )
    names = [block[:24].replace("$", r"\$") for block in blocks]
    figure.legend(grid[0, 0].containers, names, loc="outside right upper", frameon=False)
    caption = (
        "Mean ± SD across subjects, by block. Nothing is subtracted: compare with a baseline "
        "block, since oblique reaches curve a little even with no field."
    )
    return [Section("Directions", [Picture("directions", figure, caption)])]
