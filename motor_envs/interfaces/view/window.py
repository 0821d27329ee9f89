"""A window of its own, which neither disturbs nor depends on any other pygame user."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from motor_envs.interfaces.view.canvas import Canvas, Image, pygame


def require_display(instead: str) -> None:
    """Without a screen SDL draws nowhere, in silence. Say so, unless it was told to."""
    if not os.environ.get("SDL_VIDEODRIVER"):
        pygame.display.init()
        if pygame.display.get_driver() in ("offscreen", "dummy"):
            raise OSError(f"there is no display to open a window on: {instead}")


def tiled(images: Sequence[Image]) -> Image:
    """The images in rows, as near to a square as they go."""
    if len(images) == 1:
        return images[0]
    across = math.ceil(math.sqrt(len(images)))
    cells = [*images, *[np.full_like(images[0], 255)] * (-len(images) % across)]
    return np.vstack([np.hstack(cells[i : i + across]) for i in range(0, len(cells), across)])


class Window:
    def __init__(self, title: str, resizable: bool = True) -> None:
        self._title, self._resizable = title, resizable
        self._window: Any = None
        self._clock = pygame.time.Clock()

    def show(self, image: Image, fps: float) -> None:
        """Show the image, no sooner than `fps` allows. It shrinks to fit the window."""
        picture = Canvas(image).surface
        if self._window is None:
            self._open(picture.get_rect())
        screen = self._window.get_surface()
        place = picture.get_rect().fit(screen.get_rect())
        if place.size != picture.size:
            picture = pygame.transform.smoothscale(picture, place.size)
        screen.fill("white")
        screen.blit(picture, place)
        self._clock.tick(fps)
        self._window.flip()
        pygame.event.pump()

    def close(self) -> None:
        if self._window is not None:
            self._window.destroy()
            self._window = None

    def _open(self, wanted: Any) -> None:
        pygame.display.init()
        desktop = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0])
        size = wanted if desktop.contains(wanted) or not self._resizable else wanted.fit(desktop)
        self._window = pygame.Window(self._title, size.size, resizable=self._resizable)
        pygame.register_quit(self.close)  # other envs call pygame.quit() when they close
