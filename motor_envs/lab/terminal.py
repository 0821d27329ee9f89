"""Progress bars and tables for the command line."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.table import Table


def progress() -> Progress:
    """Bars on standard error, so that results can be piped."""
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), refresh_per_second=4)


@contextmanager
def counting(label: str) -> Iterator[Callable[[int, int], None]]:
    """One bar, and a function of (done, total) that moves it. It shows from the first call on."""
    bars = progress()
    bar = bars.add_task(label)

    def show(done: int, total: int) -> None:
        bars.update(bar, completed=done, total=total)
        bars.start()

    try:
        yield show
    finally:
        if bars.live.is_started:
            bars.stop()


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> None:
    """The first `names` columns align left, and the figures after them right."""
    table = Table(box=box.SIMPLE_HEAD)
    for i, title in enumerate(header):
        table.add_column(title, justify="left" if i < names else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    console.print(table)
