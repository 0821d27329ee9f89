"""The table top, to scale: the left-hand square of a frame."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from motor_envs.interfaces.view import canvas as ink
from motor_envs.interfaces.view.canvas import Canvas
from motor_envs.physics.checks import Array
from motor_envs.simulator.traces import HISTORY, Trace
from motor_envs.tasks.task import Task

SIDE = 512  # pixels
AREA = (0, 0, SIDE, SIDE)
MARGIN = 1.55  # the view's width over that of the landmarks
FULL_COMMAND = 260  # pixels in an arrow of max_command
HAND = 7  # pixels


class Camera(NamedTuple):
    x: float
    y: float
    scale: float  # pixels in a metre

    @classmethod
    def showing(cls, tasks: Iterable[Task]) -> Self:
        """The view that holds the start and every possible target of all these tasks."""
        points = np.array(
            [p for task in tasks for p in (task.scenery.start, *task.scenery.targets)]
        )
        low, high = points.min(axis=0), points.max(axis=0)
        x, y = ((low + high) / 2).tolist()
        return cls(x, y, SIDE / MARGIN / (float((high - low).max()) or 1.0))

    def pixels(self, positions: ArrayLike) -> Any:
        """One position in metres, or each row of them, as a list."""
        offset = (np.asarray(positions) - (self.x, self.y)) * (self.scale, -self.scale)
        return (offset.clip(-ink.FAR, ink.FAR) + SIDE / 2).tolist()

    def metres(self, pixels: ArrayLike) -> Array:
        return (np.asarray(pixels) - SIDE / 2) / (self.scale, -self.scale) + (self.x, self.y)


def draw_scenery(canvas: Canvas, camera: Camera, task: Task, reveal: bool, field_on: bool) -> None:
    """All that stays put during a trial. Unless `reveal`, nothing betrays the field."""
    scenery = task.scenery
    start = np.array(scenery.start)
    ahead = -start / (np.linalg.norm(start) or 1)
    if reveal and scenery.corridor is not None:
        _draw_corridor(canvas, camera, ahead, *scenery.corridor)
    if reveal and field_on:
        _draw_field(canvas, camera, task, ahead)
    for target in scenery.targets:
        canvas.circle(ink.PALE, camera.pixels(target), scenery.target_radius * camera.scale, 2)
    canvas.circle(ink.GREY, camera.pixels(start), HAND + 5, 2)
    canvas.text("start", np.add(camera.pixels(start), (HAND + 12, 0)).tolist(), 19, ink.GREY)

    bar = round_below(100 / camera.scale)
    canvas.line(ink.INK, (18, SIDE - 16), (18 + bar * camera.scale, SIDE - 16), 2)
    canvas.text(f"{100 * bar:g} cm", (18, SIDE - 30), 19)


def draw_earlier(canvas: Canvas, camera: Camera, traces: Sequence[Trace]) -> None:
    """The older a trial, the paler."""
    for age, trace in zip(range(len(traces), 0, -1), traces, strict=True):
        strength = 0.12 + 0.55 * max(1 - age / HISTORY, 0) ** 1.5
        canvas.path(ink.faded(ink.BLUE, strength), camera.pixels(np.array(trace.states)[:, :2]))


def draw_moment(canvas: Canvas, camera: Camera, trace: Trace, step: int, reveal: bool) -> None:
    """The target, the hand, and the forces on it after `step` steps."""
    task, state = trace.task, trace.states[step]
    place = task.target(trace.memory, np.array([step]))[0]
    hand, target, origin = camera.pixels(np.array([state[:2], place, (0, 0)]))
    radius = task.scenery.target_radius * camera.scale
    if (jump := target[0] - origin[0]) and abs(jump) > 2 * radius + 12:
        gap = math.copysign(radius + 5, jump)
        canvas.arrow(
            ink.faded(ink.GREEN, 0.6), (origin[0] + gap, origin[1]), (jump - 2 * gap, 0), 2
        )
    canvas.circle(ink.GREEN, target, max(radius, 4), 3)

    to_pixels = np.array([1, -1]) * FULL_COMMAND / task.max_command
    if reveal and step:
        canvas.arrow(ink.ORANGE, hand, (trace.commands[step - 1] * to_pixels).tolist(), 3)
    if reveal and step < trace.field_steps:
        force = task.force_field.force(state[:2], state[2:4])
        canvas.arrow(ink.PURPLE, hand, (force * to_pixels).tolist(), 3)
    canvas.circle(ink.WHITE, hand, HAND + 1.5)
    canvas.circle(ink.BLUE, hand, HAND)


def round_below(value: float) -> float:
    """The largest of 1, 2, 5, 10, 20, ... and their decimal fractions that is at most `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    return max((lead for lead in (2, 5) if lead * power <= value), default=1) * power


def _draw_corridor(canvas: Canvas, camera: Camera, ahead: Array, name: str, half: float) -> None:
    along, across = 2 * SIDE / camera.scale * ahead, half * np.array([ahead[1], -ahead[0]])
    corners = camera.pixels([along + across, across - along, -along - across, along - across])
    canvas.polygon(ink.PAPER, corners)
    canvas.line(ink.GREY, *corners[:2])
    canvas.line(ink.GREY, *corners[2:])
    beside = camera.pixels(across - 0.35 * SIDE / camera.scale * ahead)
    canvas.text(name, (beside[0] + 8, beside[1] + 10), 19, ink.GREY)


def _draw_field(canvas: Canvas, camera: Camera, task: Task, ahead: Array) -> None:
    """The force at each place on a hand moving straight ahead at 0.5 m/s, to a scale of its own."""
    ticks = np.linspace(0, SIDE, 11)[:-1] + SIDE / 20
    places = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    forces = task.force_field.force(camera.metres(places), 0.5 * ahead) * (1, -1)
    if strongest := np.linalg.norm(forces, axis=1).max():
        for place, reach in zip(places, 26 * forces / strongest, strict=True):
            canvas.arrow(
                ink.faded(ink.PURPLE, 0.4), (place - reach / 2).tolist(), reach.tolist(), 1
            )
