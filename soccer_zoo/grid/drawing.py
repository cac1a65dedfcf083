"""The picture of grid soccer."""

import numpy as np
import pygame

from soccer_zoo.core.viewer import Canvas, Scene
from soccer_zoo.core.viewer.canvas import WHITE
from soccer_zoo.core.viewer.stadium import GRASS, HEADER, MARGIN, MOWN, StadiumPainter
from soccer_zoo.grid.games import GridSoccer
from soccer_zoo.grid.pitch import CARRIER

# The room for the pitch, in pixels. The larger is for pitches whose cells would be small in the other.
ROOMS = (680, 416), (1100, 660)
SMALL_CELL, LARGEST_CELL, NARROWEST_PICTURE = 24, 128, 640
SMALLEST_RADIUS, SHALLOWEST_NET = 4, 14
GOAL_PRIZE_SIZE = 20


class GridPainter(StadiumPainter):
    def __init__(self, game: GridSoccer) -> None:
        super().__init__(game)
        pitch = game.rules
        fits = [min(width / pitch.width, height / pitch.height, LARGEST_CELL) for width, height in ROOMS]
        cell = fits[0] if fits[0] >= SMALL_CELL else fits[1]
        self._cell = cell = int(cell) if cell >= 2 else cell
        self._net_depth = 0 if self.game.goal_columns else max(SHALLOWEST_NET, round(0.4 * cell))
        width, height = round(cell * pitch.width), max(1, round(cell * pitch.height))
        self.size = max(NARROWEST_PICTURE, width + 2 * (self._net_depth + MARGIN)), HEADER + height + MARGIN
        self.field = pygame.FRect((self.size[0] - width) // 2, HEADER, width, height)
        self.player_radius = max(SMALLEST_RADIUS, cell * (0.3 if cell >= 60 else 0.44))
        self.ball_radius = max(3, 0.45 * self.player_radius)
        self.reach = max(14, 0.45 * cell)

    def draw_background(self, canvas: Canvas) -> None:
        pitch, field, cell = self.game.rules, self.field, self._cell
        canvas.box(field, GRASS)
        if cell >= SMALLEST_RADIUS:
            for row, column in np.argwhere(np.indices((pitch.height, pitch.width)).sum(axis=0) % 2):
                canvas.box((field.left + column * cell, field.top + row * cell, cell, cell), MOWN)
        self.draw_lines(canvas)
        if self.game.goal_columns:
            for team, left in ("blue", field.left), ("red", field.right - cell):
                net = pygame.FRect(left, field.top, cell, field.height)
                self.draw_net(canvas, net, team)
                canvas.label("±100", net.center, GOAL_PRIZE_SIZE, WHITE)
            return
        top, depth = field.top + pitch.goal_top * cell, self._net_depth
        for team, left in ("blue", field.left - depth - 2), ("red", field.right + 2):
            self.draw_net(canvas, pygame.FRect(left, top, depth, pitch.goal_height * cell), team)

    def _centres(self, state: np.ndarray) -> np.ndarray:
        return (state[:CARRIER].reshape(-1, 2)[:, ::-1] + 0.5) * self._cell + self.field.topleft

    def _at_feet(self, state: np.ndarray) -> np.ndarray:
        """The ball lies before its carrier, on the side of the goal attacked."""
        forward = 1 if self.game.teams[state[CARRIER]] == "blue" else -1
        return self._centres(state)[state[CARRIER]] + self.player_radius * np.array([0.85 * forward, 0.75])

    def players(self, scene: Scene) -> np.ndarray:
        return _eased(self._centres(scene.previous), self._centres(scene.state), scene.progress)

    def ball(self, scene: Scene) -> np.ndarray:
        resting = self._at_feet(scene.state)
        if scene.winner and not self.game.goal_columns:
            # A goal leaves the state as it was, with the scorer on the end column.
            beyond = (self.field.width + self._net_depth) / 2 + 2
            resting = self._centres(scene.state)[scene.state[CARRIER]]
            resting[0] = self.field.centerx + (beyond if scene.winner == "blue" else -beyond)
        return _eased(self._at_feet(scene.previous), resting, scene.progress)


def _eased(start: np.ndarray, end: np.ndarray, progress: float) -> np.ndarray:
    """A move that starts and stops gently, so that the eye can count the steps."""
    return start + (end - start) * progress**2 * (3 - 2 * progress)
