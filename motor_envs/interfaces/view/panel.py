"""The right-hand side of a frame: names, time, outcome, the key, and the speed profile."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from motor_envs.interfaces.view import canvas as ink
from motor_envs.interfaces.view.arena import FULL_COMMAND, HAND, SIDE, round_below
from motor_envs.interfaces.view.canvas import Canvas
from motor_envs.simulator.traces import Trace
from motor_envs.tasks.task import Task

WIDTH = 256  # pixels
LEFT = SIDE + 20
PLOT = (LEFT + 28, 352, 188, 116)  # left, top, width, height


class Chart(NamedTuple):
    """The axes of the speed profile."""

    duration: float
    top_speed: float

    @classmethod
    def fitting(cls, task: Task, speed: float) -> "Chart":
        """Room for a brisk reach, doubled as often as `speed` needs."""
        usual = 3 * round_below(3 * (math.hypot(*task.scenery.start) or 1) / task.duration)
        return cls(task.steps * task.dt, usual * 2 ** math.ceil(math.log2(max(speed / usual, 1))))

    def pixel(self, time: float, speed: float) -> tuple[float, float]:
        left, top, width, height = PLOT
        return left + width * time / self.duration, top + height * (1 - speed / self.top_speed)


def draw_fixed(
    canvas: Canvas, task: Task, chart: Chart, titles: Sequence[str], reveal: bool
) -> None:
    canvas.surface.fill(ink.PAPER, (SIDE, 0, WIDTH, SIDE))
    canvas.text(titles[0], (LEFT, 30), 28)
    for row, line in enumerate(titles[1:]):
        canvas.text(line, (LEFT, 56 + 20 * row), 20, ink.GREY)
    _draw_key(canvas, task, reveal)

    left, top, width, height = PLOT
    canvas.surface.fill(ink.WHITE, PLOT)
    canvas.path(ink.GREY, [(left, top), (left, top + height), (left + width, top + height)])
    canvas.text("speed (m/s)", (LEFT, top - 18), 19, ink.GREY)
    for speed in (0, chart.top_speed / 2, chart.top_speed):
        canvas.text(f"{speed:.3g}", (left - 5, chart.pixel(0, speed)[1]), 17, ink.GREY, "midright")
    canvas.text("0", (left, top + height + 5), 17, ink.GREY, "midtop")
    canvas.text(f"{chart.duration:g}", (left + width, top + height + 5), 17, ink.GREY, "midtop")
    canvas.text("time (s)", (left + width / 2, top + height + 12), 19, ink.GREY, "midtop")


def draw_status(canvas: Canvas, trace: Trace, step: int, last: Trace | None, reveal: bool) -> None:
    """The time, and this trial's outcome or, until there is one, the last trial's."""
    canvas.text(f"{step * trace.task.dt:.2f} s", (LEFT, 122), 36)
    if reveal and step >= trace.field_steps:
        canvas.text("field off", (LEFT + 110, 123), 22, ink.RED)
    ended = step == len(trace.commands) and trace.outcome
    if outcome := ended or (last and last.outcome):
        words = f"{'success' if outcome.success else 'miss'}, cost {outcome.cost:.4g}"
        if ended:
            canvas.text(words, (LEFT, 154), 26, ink.GREEN if outcome.success else ink.RED)
        else:
            canvas.text(f"last: {words}", (LEFT, 154), 20, ink.GREY)


def _draw_key(canvas: Canvas, task: Task, reveal: bool) -> None:
    middle, words, rows = LEFT + 26, LEFT + 64, iter(range(194, SIDE, 23))
    canvas.circle(ink.BLUE, (middle, y := next(rows)), HAND)
    canvas.text("hand", (words, y), 19)
    canvas.circle(ink.GREEN, (middle, y := next(rows)), HAND + 1, 3)
    canvas.text("target", (words, y), 19)
    canvas.line(ink.faded(ink.BLUE, 0.5), (LEFT, y := next(rows)), (LEFT + 52, y))
    canvas.text("earlier trials", (words, y), 19)
    if not reveal:
        return
    amount = round_below(task.max_command / 5)
    reach, size = (FULL_COMMAND * amount / task.max_command, 0), f"{amount:g} {task.scenery.unit}"
    canvas.arrow(ink.ORANGE, (LEFT, y := next(rows)), reach, 3)
    canvas.text(f"command, {size}", (words, y), 19)
    if "field" in task.trial_options:
        canvas.arrow(ink.PURPLE, (LEFT, y := next(rows)), reach, 3)
        canvas.text(f"field's force, {size}", (words, y), 19)
        canvas.arrow(ink.faded(ink.PURPLE, 0.5), (LEFT + 13, y := next(rows)), (26, 0), 1)
        canvas.text("field, moving ahead", (words, y), 19)
