"""A person does an experiment with the mouse, which pulls the simulated hand through a spring."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from motor_envs.interfaces.view import canvas as ink
from motor_envs.interfaces.view.arena import HAND, SIDE, Camera
from motor_envs.interfaces.view.canvas import Canvas, pygame
from motor_envs.interfaces.view.painter import SIZE, Painter
from motor_envs.interfaces.view.window import Window, require_display
from motor_envs.lab import output
from motor_envs.lab.experiments import make_env, results
from motor_envs.lab.experiments.design import Experiment
from motor_envs.lab.experiments.recorder import Recorder, Recording
from motor_envs.lab.experiments.subjects import subject_seed
from motor_envs.lab.live import comparison
from motor_envs.physics import checks
from motor_envs.physics.checks import Array
from motor_envs.simulator.traces import HISTORY, Trace

FPS = 120
DAMPING_TIME = 0.08  # s: the damper's strength over the spring's
START_RADIUS = HAND + 5  # pixels
HOLD, FEEDBACK = 0.4, 0.9  # seconds
INSTRUCTIONS = (
    "Your mouse pulls the blue hand through a spring.",
    "Rest the pointer in the start circle until you see GO.",
    "The clock starts when you move, and you have {:g} s.",
    "{}",
    "",
    "Click to begin. Esc stops at any time, and keeps your trials.",
)
GOALS = {
    "ArmReach": "Reach the green target early, and stay in it. You may be pushed.",
    "TargetJump": "The green target may jump. Enter it slowly:\n"
    "the trial ends as soon as you are level with its centre.",
}


class Stopped(Exception):
    """The person closed the window or pressed Esc."""


def play(
    design: Experiment, folder: Path, seed: int = 0, stiffness: float = 250, overwrite: bool = False
) -> int:
    """Returns how many trials were done. Their tables are written after each."""
    stiffness = checks.positive("stiffness", stiffness)
    require_display("run it on a desktop; `motor-envs watch --out` saves an agent's reaches")
    output.claim(folder, [*results.FILES, comparison.FILE], overwrite)
    recordings: list[Recording] = []
    env = Recorder(make_env(design, normalize=False), subject_seed(seed, 0), recordings.append)
    settings = {"agent": "a person, with a mouse", "spring": stiffness, "seed": seed}

    with closing(Window(design.title, resizable=False)) as window:
        session = Session(design, env, window, stiffness)
        with suppress(Stopped):
            session.instruct()
            for _ in range(design.trials):
                session.trial(
                    lambda: results.Results.of(design, [recordings], **settings).write(
                        folder, overwrite=True, with_report=False
                    )
                )
        if recordings:
            results.Results.of(design, [recordings], **settings).write(folder, overwrite=True)
            picture = comparison.beside_the_optimum(session.traces, session.camera, seed)
            with output.drafting(folder, overwrite=True) as draft:
                pygame.image.save(picture.surface, draft / comparison.FILE)
            with suppress(Stopped):
                if not session.closed:
                    session.show_until_click(picture)
    return len(recordings)


class Session:
    def __init__(self, design: Experiment, env: Recorder, window: Window, stiffness: float) -> None:
        self._design, self._env, self._window, self._stiffness = design, env, window, stiffness
        self.camera = Camera.showing(design.variants)
        self._painter = Painter(self.camera, reveal=False)
        self.traces: list[Trace] = []
        self.closed = False

    def instruct(self) -> None:
        page = Canvas.blank(*SIZE)
        task = self._design.task
        goal = GOALS.get(task.name, "Reach the green target.")
        _write_lines(page, "\n".join(INSTRUCTIONS).format(task.duration, goal).splitlines())
        self.show_until_click(page)

    def show_until_click(self, page: Canvas) -> None:
        self._window.show(page.image, FPS)
        while not self._clicked():
            self._window.show(page.image, FPS)

    def trial(self, save: Callable[[], object]) -> None:
        self._env.reset()
        trace = self._env.trace
        self._wait_for_onset(trace)
        self._move(trace)
        save()
        assert trace.outcome is not None
        advice = "Good!" if trace.outcome.success else _advice(trace)
        for elapsed in self._frames(advice):
            if elapsed > FEEDBACK:
                break

    def _wait_for_onset(self, trace: Trace) -> None:
        start = self.camera.pixels(trace.states[0][:2])
        arrived = 0.0
        for elapsed in self._frames("Rest the pointer in the start circle"):
            if math.dist(pygame.mouse.get_pos(), start) > START_RADIUS:
                arrived = elapsed
            if elapsed - arrived > HOLD:
                break
        for _ in self._frames("GO"):
            if math.dist(pygame.mouse.get_pos(), start) > START_RADIUS:
                break

    def _move(self, trace: Trace) -> None:
        """Take as many steps in each frame as the clock has run, however slow the drawing."""
        times, pointer = [0.0], [self._pointer()]
        for elapsed in self._frames(""):
            times, pointer = [times[-1], elapsed], [pointer[-1], self._pointer()]
            while (now := len(trace.states) * trace.task.dt) <= elapsed:
                aim = np.array([np.interp(now, times, axis) for axis in np.transpose(pointer)])
                hand = trace.states[-1]
                self._env.step(self._stiffness * (aim - hand[:2] - DAMPING_TIME * hand[2:4]))
                if trace.outcome:
                    self.traces.append(trace)
                    return

    def _frames(self, message: str) -> Iterator[float]:
        """Draw frames without end, and after each yield the seconds since the first."""
        began, trace = time.perf_counter(), self._env.trace
        earlier = [t for t in self.traces[-HISTORY:] if t is not trace]
        titles = ("You", f"trial {len(self.traces) + (not trace.outcome)} of {self._design.trials}")
        while True:
            frame = self._painter.frame(trace, len(trace.commands), earlier, titles)
            frame.line(ink.ORANGE, self.camera.pixels(trace.states[-1][:2]), pygame.mouse.get_pos())
            frame.text(message, (SIDE / 2, 22), 30, ink.INK, "center")
            self._window.show(frame.image, FPS)
            self._clicked()
            yield time.perf_counter() - began

    def _pointer(self) -> Array:
        return self.camera.metres(pygame.mouse.get_pos())

    def _clicked(self) -> bool:
        events = pygame.event.get()
        self.closed |= any(e.type in (pygame.QUIT, pygame.WINDOWCLOSE) for e in events)
        if self.closed or any(
            e.type == pygame.KEYDOWN and e.key == pygame.K_ESCAPE for e in events
        ):
            raise Stopped
        return any(e.type == pygame.MOUSEBUTTONDOWN for e in events)


def _write_lines(page: Canvas, lines: Sequence[str]) -> None:
    for row, line in enumerate(lines):
        page.text(line, (SIZE[0] / 2, 140 + 38 * row), 28, ink.INK, "center")


def _advice(trace: Trace) -> str:
    steps = len(trace.commands)
    if steps >= trace.field_steps:
        return "Keep closer to the straight line"
    error = trace.states[-1][:2] - trace.task.target(trace.memory, np.array([steps]))[0]
    if np.linalg.norm(error) > trace.task.scenery.target_radius:
        return f"Missed by {100 * np.linalg.norm(error):.1f} cm"
    return "Slow down at the target" if steps < trace.task.steps else "Get there a little sooner"
