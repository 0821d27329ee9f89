"""An env's `render_mode`. pygame is loaded only when the first frame is drawn."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from motor_envs.physics import checks
from motor_envs.simulator.traces import TracedSimulator
from motor_envs.tasks.task import Task

MODES = ["human", "rgb_array"]
MOST_ENVS = 256
MOST_IN_WINDOW = 9
MOST_FPS = 100  # of a window, which skips steps that are shorter


class Viewer:
    def __init__(self, mode: str, task: Task, size: int, step_limit: int) -> None:
        checks.known("render_mode", [mode], MODES)
        checks.whole("the number of envs to render", size, 1, MOST_ENVS)
        self.mode = mode
        self.simulator = TracedSimulator(task, size, step_limit, self._changed)
        self._painters: list[Any] = []
        self._window: Any = None
        self._changes = 0

    def render(self) -> list[NDArray[np.uint8]] | None:
        """A frame for each env, or in "human" mode none, as they go to the window."""
        from motor_envs.interfaces.view import painter, window

        lanes = self.simulator.traces
        if not lanes[0]:
            raise ResetNeeded("call reset() before render()")
        if not self._painters:
            shown = lanes[:MOST_IN_WINDOW] if self.mode == "human" else lanes
            self._painters = [painter.Painter() for _ in shown]
        frames = [
            own.frame(trace, len(trace.commands), earlier).image
            for own, (*earlier, trace) in zip(self._painters, lanes, strict=False)
        ]
        if self.mode != "human":
            return frames
        self._window = self._window or window.Window(self.simulator.task.name)
        self._window.show(window.tiled(frames), 1 / (self._stride * self.simulator.task.dt))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()

    @property
    def _stride(self) -> int:
        return self.simulator.task.steps_until(1 / MOST_FPS) or 1

    def _changed(self) -> None:
        if self.mode == "human":
            if self._changes % self._stride == 0:
                self.render()
            self._changes += 1

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_painters": [], "_window": None}
