"""Agents going through an experiment side by side, in a window or to a file."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from motor_envs.interfaces.view import canvas as ink
from motor_envs.interfaces.view.arena import SIDE, Camera
from motor_envs.interfaces.view.canvas import Image, pygame
from motor_envs.interfaces.view.painter import Painter
from motor_envs.interfaces.view.window import Window, require_display, tiled
from motor_envs.lab import catalog
from motor_envs.lab.experiments.design import Experiment
from motor_envs.lab.experiments.subjects import Subject
from motor_envs.lab.live import video
from motor_envs.physics import checks
from motor_envs.simulator.traces import HISTORY, Trace

LINGER = 0.4  # seconds on each trial's last frame
WINDOW_FPS = 60
SPEEDS = (1 / 64, 64)
MOST_AGENTS = 9
KEYS = "space: pause    right: step    up, down: speed    n: next trial    q: quit"


class Show:
    """The agents' trials, each simulated just before it is seen. Others are simulated unseen."""

    def __init__(
        self, design: Experiment, makers: Sequence[catalog.Maker], seed: int, shown: Collection[int]
    ) -> None:
        checks.whole("the number of agents", len(makers), 1, MOST_AGENTS)
        self._last = checks.whole("a trial to show", max(shown), 1, design.trials)
        self._design, self._shown = design, shown
        self._names = [maker.name for maker in makers]
        self._subjects = [Subject(design, maker, seed, 0) for maker in makers]
        camera = Camera.showing(design.variants)
        self._painters = [Painter(camera) for _ in makers]
        self._traces: list[deque[Trace]] = [deque(maxlen=HISTORY + 1) for _ in makers]
        self.dt = design.task.dt

    def trials(self) -> Iterator[float]:
        """Move to each trial that is shown, and yield how many seconds it lasts."""
        for number in range(1, self._last + 1):
            self._number = number
            for subject, traces in zip(self._subjects, self._traces, strict=True):
                self._trial = subject.advance(1)[-1].trial
                traces.append(subject.env.trace)
            if number in self._shown:
                yield self.dt * max(len(traces[-1].commands) for traces in self._traces)

    def frame(self, time: float, note: str = "") -> Image:
        kind = "" if self._trial.kind == "normal" else f", {self._trial.kind}"
        where = (self._trial.block + kind, f"trial {self._number} of {self._design.trials}")
        canvases = []
        for name, painter, (*earlier, trace) in zip(
            self._names, self._painters, self._traces, strict=True
        ):
            step = min(int(time / self.dt + 1e-6), len(trace.commands))
            canvases.append(painter.frame(trace, step, earlier, (name, *where)))
        canvases[0].text(note, (SIDE / 2, 14), 18, ink.GREY, "center")
        return tiled([canvas.image for canvas in canvases])


def watch(
    design: Experiment,
    makers: Sequence[catalog.Maker],
    seed: int = 0,
    shown: Collection[int] | None = None,
    speed: float = 1.0,
    out: Path | None = None,
    overwrite: bool = False,
) -> None:
    speed = checks.number("speed", speed, *SPEEDS)
    if out is None:
        require_display("pass --out FILE.gif or --out FILE.mp4 to save a video instead")
    else:
        video.check(out, overwrite)
    show = Show(design, makers, seed, shown or range(1, design.trials + 1))
    if out is None:
        with closing(Window(design.title)) as window:
            _play_live(show, window, speed)
    else:
        video.write(_frames(show, speed), out, overwrite)


def _frames(show: Show, speed: float) -> Iterator[Image]:
    for seconds in show.trials():
        for frame in range(round((seconds / speed + LINGER) * video.FPS)):
            yield show.frame(frame * speed / video.FPS)


def _play_live(show: Show, window: Window, speed: float) -> None:
    paused, clock = False, pygame.time.Clock()
    for seconds in show.trials():
        time = 0.0
        clock.tick()
        while time < seconds + LINGER * speed:
            window.show(
                show.frame(time, f"{'paused' if paused else f'{speed:g}×'}    {KEYS}"), WINDOW_FPS
            )
            time += clock.tick() / 1000 * speed * (not paused)
            for event in pygame.event.get():
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or key in (
                    pygame.K_q,
                    pygame.K_ESCAPE,
                ):
                    return
                if key == pygame.K_SPACE:
                    paused = not paused
                elif key == pygame.K_RIGHT:
                    paused, time = True, time + show.dt
                elif key in (pygame.K_UP, pygame.K_DOWN):
                    speed = min(
                        max(speed * (2 if key == pygame.K_UP else 0.5), SPEEDS[0]), SPEEDS[1]
                    )
                elif key == pygame.K_n:
                    time = float("inf")
