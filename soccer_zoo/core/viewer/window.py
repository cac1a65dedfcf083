"""A resizable window that shows canvases at a steady rate."""

import os
import sys

import pygame

from soccer_zoo.core.viewer.canvas import NIGHT, Canvas

HEADLESS_DRIVERS = ("dummy", "offscreen")
DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")


def has_display() -> bool:
    """Whether a person could see a window."""
    # Asking SDL on a Linux server makes the Wayland library print an error.
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAY_VARIABLES)):
        return False
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in HEADLESS_DRIVERS


class Window:
    def __init__(self, title: str, size: tuple[int, int]) -> None:
        pygame.display.init()
        self._window = pygame.Window(title, size, resizable=True)
        self._clock = pygame.Clock()

    def show(self, canvas: Canvas, per_second: float) -> float:
        """Show `canvas` as large as fits, wait out its share of a second, and return the seconds gone by."""
        screen, picture = self._window.get_surface(), canvas.surface
        place = picture.get_rect().fit(screen.get_rect())
        if screen.size != picture.size:
            screen.fill(NIGHT)
            picture = pygame.transform.smoothscale(picture, place.size)
        screen.blit(picture, place)
        self._window.flip()
        return self._clock.tick(per_second) / 1000

    def dismissed(self) -> bool:
        """Whether the close button was pressed. Other events stay queued for whoever reads the keys."""
        closings = pygame.event.get(pygame.WINDOWCLOSE)
        for event in closings:
            if event.window is not None and event.window is not self._window:
                pygame.event.post(event)
        return any(event.window is self._window for event in closings)

    def close(self) -> None:
        self._window.destroy()
