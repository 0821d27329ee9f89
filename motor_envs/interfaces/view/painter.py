"""Frames of trials. What does not move is drawn once, and the trail only grows."""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache

from motor_envs.interfaces.view import arena, panel
from motor_envs.interfaces.view import canvas as ink
from motor_envs.interfaces.view.arena import Camera
from motor_envs.interfaces.view.canvas import Canvas
from motor_envs.interfaces.view.panel import Chart
from motor_envs.simulator.traces import Trace
from motor_envs.tasks.task import Task

SIZE = (arena.SIDE + panel.WIDTH, arena.SIDE)


class Painter:
    """With no `camera`, the view fits the trials shown. Unless `reveal`, forces are hidden."""

    def __init__(self, camera: Camera | None = None, reveal: bool = True) -> None:
        self._fixed_camera, self._reveal = camera, reveal
        self._trace: Trace | None = None
        self._drawn = 0  # steps of the trail
        self._key: object = None
        self._fastest = 0.0

    def frame(
        self, trace: Trace, step: int, earlier: Sequence[Trace] = (), titles: tuple[str, ...] = ()
    ) -> Canvas:
        """The trial after `step` steps, over `earlier` ones, the oldest first."""
        if trace is not self._trace or step < self._drawn:
            self._trace, self._key, self._drawn = trace, None, 0
            self._camera = self._fixed_camera or Camera.showing(t.task for t in (*earlier, trace))
            # The axis never shrinks, so that trials can be compared by eye.
            self._chart = Chart.fitting(trace.task, self._fastest)
        fastest = max(_speed(trace, i) for i in range(self._drawn, step + 1))
        if fastest > self._chart.top_speed:
            self._fastest, self._chart = fastest, Chart.fitting(trace.task, fastest)

        task = trace.task
        titles = titles or (task.name, task.scenery.label)
        key = (self._camera, self._chart, titles, self._reveal, step < trace.field_steps)
        if key != self._key:
            self._key, self._drawn, self._layer = key, 0, _backdrop(task, *key).copy()
            self._layer.within(arena.AREA)
            arena.draw_earlier(self._layer, self._camera, earlier)
        self._extend_trail(trace, step)

        frame = self._layer.copy()
        panel.draw_status(frame, trace, step, earlier[-1] if earlier else None, self._reveal)
        frame.within(arena.AREA)
        arena.draw_moment(frame, self._camera, trace, step, self._reveal)
        return frame

    def _extend_trail(self, trace: Trace, step: int) -> None:
        layer, steps = self._layer, range(self._drawn, step + 1)
        points = self._camera.pixels([trace.states[i][:2] for i in steps])
        profile = [self._chart.pixel(i * trace.task.dt, _speed(trace, i)) for i in steps]
        for area, line, width in ((arena.AREA, points, 3), (None, profile, 2)):
            layer.within(area)
            for start, end in itertools.pairwise(line):
                layer.line(ink.BLUE, start, end, width)
        self._drawn = step


def _speed(trace: Trace, step: int) -> float:
    return math.hypot(*trace.states[step][2:4])


@lru_cache(maxsize=32)
def _backdrop(
    task: Task, camera: Camera, chart: Chart, titles: tuple[str, ...], reveal: bool, field_on: bool
) -> Canvas:
    canvas = Canvas.blank(*SIZE)
    panel.draw_fixed(canvas, task, chart, titles, reveal)
    canvas.within(arena.AREA)
    arena.draw_scenery(canvas, camera, task, reveal, field_on)
    return canvas
