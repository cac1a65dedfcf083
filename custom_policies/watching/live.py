"""A series in a window, with keys to pause, step, change speed and play."""

from collections.abc import Sequence
from contextlib import closing

import pygame

from custom_policies.watching.filming import film, pause_after
from custom_policies.watching.keyboard import Person
from custom_policies.watching.series import Series
from soccer_zoo.core.viewer import Canvas, Scene
from soccer_zoo.core.viewer.canvas import GOLD, MUTED, PANEL, WHITE
from soccer_zoo.core.viewer.recording import Recorder
from soccer_zoo.core.viewer.window import Window

REFRESH_RATE = 60
LONGEST_TICK = 0.1  # seconds; after a stall the match goes on from where it was
SLOWEST, FASTEST = 1 / 8, 16
FASTER_KEYS = (pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS)
SLOWER_KEYS = (pygame.K_MINUS, pygame.K_KP_MINUS)
HELP = "Space: pause     N: step     + −: speed     O: overlay     Esc: quit"
LINE_HEIGHT, TEXT_SIZE, INDENT = 22, 13, 14


class LiveView:
    def __init__(
        self, series: Series, people: Sequence[Person], overlay: bool, recorder: Recorder | None = None
    ) -> None:
        self._series, self._people, self._recorder = series, people, recorder
        self.overlay, self.paused, self.speed, self.open = overlay, False, 1.0, True
        self._step_asked = False
        self._age = 0.0  # of the scene, in steps at normal speed
        width, height = series.painter.size
        self._canvas = Canvas((width, height + LINE_HEIGHT * (len(people) + 1) + 6))
        self._film()

    def run(self) -> None:
        with closing(Window(self._series.painter.game.name, self._canvas.surface.size)) as window:
            while self.open:
                self.update(min(LONGEST_TICK, window.show(self.picture(), REFRESH_RATE)))

    def update(self, seconds: float) -> None:
        """Take the keys pressed, and let `seconds` go by."""
        for event in pygame.event.get():
            self._hear(event)
        series = self._series
        rate = series.painter.game.frames_per_second
        self._age += seconds * rate * self.speed
        while self.open and self._age >= (due := 1 + (not self.paused) * rate * pause_after(series.scene)):
            if self._waiting() or (self.paused and not self._step_asked):
                self._age = due
                break
            self._age -= due
            self._step_asked = False
            if series.finished:
                self.open = False
            else:
                self._advance()

    def _advance(self) -> None:
        if self._series.scene.ended:
            for person in self._people:
                person.forget()
        self._series.advance()
        self._film()

    def _waiting(self) -> bool:
        for person in self._people:
            person.look(self._series.scene.state)
        return not self._series.scene.ended and not all(person.ready for person in self._people)

    def _hear(self, event: pygame.Event) -> None:
        for person in self._people:
            person.hear(event)
        key = event.key if event.type == pygame.KEYDOWN else None
        if key == pygame.K_ESCAPE or event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.open = False
        elif key == pygame.K_SPACE:
            self.paused, self._step_asked = not self.paused, False
        elif key == pygame.K_n:
            self.paused = self._step_asked = True
        elif key == pygame.K_o:
            self.overlay = not self.overlay
        elif key in FASTER_KEYS:
            self.speed = min(FASTEST, self.speed * 2)
        elif key in SLOWER_KEYS:
            self.speed = max(SLOWEST, self.speed / 2)

    def _film(self) -> None:
        if self._recorder is not None:
            film(self._recorder, self._series.painter, self._scene())

    def _scene(self) -> Scene:
        return self._series.with_overlay() if self.overlay else self._series.scene._replace(overlay=None)

    def picture(self) -> Canvas:
        """The painter's picture, with the keys listed under it."""
        canvas, painter = self._canvas, self._series.painter
        progress = min(1.0, self._age) if painter.smooth else 1.0
        canvas.paste(painter.picture(self._scene()._replace(progress=progress)))
        top = painter.size[1]
        canvas.box((0, top, canvas.width, canvas.height - top), PANEL)
        waiting = self._waiting()
        lines = [(person.help, WHITE) for person in self._people] + [(HELP, MUTED)]
        for number, (line, colour) in enumerate(lines):
            middle = top + 3 + LINE_HEIGHT * (number + 0.5)
            canvas.text(line, (INDENT, middle), TEXT_SIZE, colour, "midleft", room=canvas.width - 2 * INDENT)
        status = "paused" if self.paused else "your move" if waiting else f"speed ×{self.speed:g}"
        canvas.text(status, (canvas.width - INDENT, middle), TEXT_SIZE, GOLD, "midright", bold=True)
        return canvas
