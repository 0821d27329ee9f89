"""Anti-aliased drawing straight into a NumPy image, which needs no display."""

import math
import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from motor_envs.extras import needs

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or a window makes the process ignore SIGTERM
with needs("render"):
    import pygame

Image = NDArray[np.uint8]
Colour = tuple[int, int, int]
Point = Sequence[float]

WHITE, PAPER, PALE, GREY, INK = (
    (255,) * 3,
    (244, 245, 247),
    (222, 225, 230),
    (120, 126, 135),
    (25,) * 3,
)
# From Okabe and Ito's palette, which colour-blind viewers can tell apart.
BLUE, ORANGE, GREEN, RED = (0, 114, 178), (230, 159, 0), (0, 158, 115), (213, 94, 0)
PURPLE = (204, 121, 167)
FAR = 10_000.0  # pixels; a runaway hand is drawn no further out


def faded(colour: Colour, strength: float) -> Colour:
    red, green, blue = (round(255 + strength * (part - 255)) for part in colour)
    return red, green, blue


class Canvas:
    def __init__(self, image: Image) -> None:
        self.image = image
        self.surface = pygame.image.frombuffer(image.data, image.shape[1::-1], "RGB")

    @classmethod
    def blank(cls, width: int, height: int) -> "Canvas":
        return cls(np.full((height, width, 3), 255, np.uint8))

    def copy(self) -> "Canvas":
        return Canvas(self.image.copy())

    def within(self, area: tuple[int, int, int, int] | None) -> None:
        """Draw only inside this rectangle from now on."""
        self.surface.set_clip(area)

    def line(self, colour: Colour, start: Point, end: Point, width: int = 1) -> None:
        pygame.draw.aaline(self.surface, colour, start, end, width)

    def path(self, colour: Colour, points: Sequence[Point]) -> None:
        """A thin line through many points."""
        if len(points) > 1:
            pygame.draw.aalines(self.surface, colour, False, points)

    def circle(self, colour: Colour, centre: Point, radius: float, width: int = 0) -> None:
        pygame.draw.aacircle(self.surface, colour, centre, min(radius, FAR), width)

    def polygon(self, colour: Colour, corners: Sequence[Point]) -> None:
        pygame.draw.polygon(self.surface, colour, corners)
        pygame.draw.aalines(self.surface, colour, True, corners)

    def arrow(self, colour: Colour, start: Point, reach: Point, width: int) -> None:
        """From `start`, `reach` pixels along each axis. Nothing if it is too short to see."""
        length = math.hypot(*reach)
        if length < 3:
            return
        (x, y), dx, dy = start, reach[0] / length, reach[1] / length
        length = min(length, FAR)
        head = min(3 + 3 * width, length)
        neck_x, neck_y, half = x + dx * (length - head), y + dy * (length - head), 0.42 * head
        if length > head + 1:
            self.line(colour, start, (neck_x, neck_y), width)
        left, right = (
            (neck_x - dy * half, neck_y + dx * half),
            (neck_x + dy * half, neck_y - dx * half),
        )
        self.polygon(colour, [(x + dx * length, y + dy * length), left, right])

    def text(
        self, words: str, at: Point, size: int = 20, colour: Colour = INK, anchor: str = "midleft"
    ) -> None:
        lettering = _lettering(words, size, colour)
        self.surface.blit(lettering, lettering.get_rect(**{anchor: at}))


@lru_cache(maxsize=1024)
def _lettering(words: str, size: int, colour: Colour) -> Any:
    # No font is kept, as closing any other pygame env would invalidate it.
    pygame.font.init()
    return pygame.font.Font(None, size).render(words, True, colour)
