"""The picture of the grid games."""

from collections.abc import Mapping

import numpy as np
import pygame

from soccer_zoo.core.viewer import Canvas, Overlay, Painter, Scene
from soccer_zoo.core.viewer.canvas import GOLD, MUTED, NIGHT, PANEL, TEAM_COLOURS, WHITE, mix
from soccer_zoo.small.grid_game import BUMP, CELLS, COLUMN_STEP, PRIZE, ROW_STEP, SIDE, STARTS

CELL, RADIUS, DASHES = 108, 26, 5
BOARD = pygame.FRect(158, 84, SIDE * CELL, SIDE * CELL)
INKS = tuple(mix(colour, WHITE, 0.35) for colour in TEAM_COLOURS)
HEADINGS = np.column_stack([COLUMN_STEP, ROW_STEP])
# Where each player's figures stand, and how text is anchored there.
CORNERS = (24, "midleft"), (2 * BOARD.centerx - 24, "midright")


def _square(cell: int) -> pygame.FRect:
    row, column = divmod(cell, SIDE)
    return pygame.FRect(BOARD.left + column * CELL, BOARD.top + row * CELL, CELL, CELL).inflate(-6, -6)


def _centres(scene: Scene) -> np.ndarray:
    centres = (scene.blend().reshape(2, 2)[:, ::-1] + 0.5) * CELL + BOARD.topleft
    if (scene.state[:2] == scene.state[2:]).all():
        centres[:, 0] += np.array([-0.9, 0.9]) * RADIUS * scene.progress
    if scene.actions is not None and _bumped(scene):
        centres += HEADINGS[scene.actions] * (CELL / 2 - RADIUS) * np.sin(np.pi * scene.progress)
    return centres


def _bumped(scene: Scene) -> bool:
    return scene.rewards is not None and scene.rewards[0] == BUMP


class GridGamePainter(Painter):
    size = (640, 432)
    smooth = True

    def steering(self, seat: int) -> Mapping[str, int]:
        return {name: action for action, name in enumerate(self.game.action_names)}

    def draw_background(self, canvas: Canvas) -> None:
        for cell in range(CELLS):
            canvas.box(_square(cell), PANEL, rounding=8)
        for seat, goal in enumerate(self.game.rules.goals):
            square = _square(goal)
            if len(set(self.game.rules.goals)) == 1:
                square.width /= 2
                square.left += seat * square.width
            canvas.box(square, mix(TEAM_COLOURS[seat], NIGHT, 0.6), rounding=8)
        for goal in set(self.game.rules.goals):
            canvas.text(
                f"{PRIZE:+.0f}", (_square(goal).centerx, _square(goal).top + 13), 14, WHITE, bold=True
            )
        if barrier := self.game.rules.barrier:
            for square in map(_square, STARTS):
                dash = square.width / (2 * DASHES - 1)
                for number in range(DASHES):
                    canvas.box((square.left + 2 * number * dash, square.top - 6, dash, 6), GOLD)
                canvas.text(f"{barrier:.0%}", (square.centerx, square.top - 17), 12, GOLD)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        canvas.text(f"step {scene.clock} / {self.game.max_steps}", (canvas.width / 2, 26), 14, MUTED)
        for seat, ((x, anchor), centre) in enumerate(zip(CORNERS, _centres(scene), strict=True)):
            canvas.text(scene.names[self.game.teams[seat]], (x, 26), 18, INKS[seat], anchor, True, room=220)
            canvas.text(f"total {scene.returns[seat]:g}", (x, 50), 15, WHITE, anchor)
            canvas.disc(centre, RADIUS, WHITE)
            canvas.disc(centre, RADIUS - 2, TEAM_COLOURS[seat])
            canvas.text("AB"[seat], centre, 22, WHITE, bold=True)
        if _bumped(scene):
            canvas.label(f"bump {BUMP:+.0f}", (canvas.width / 2, 56), 15, NIGHT, GOLD)

    def draw_overlay(self, canvas: Canvas, scene: Scene, overlay: Overlay) -> None:
        for seat, ((x, anchor), centre) in enumerate(zip(CORNERS, _centres(scene), strict=True)):
            if (value := overlay.values[seat]) is not None:
                canvas.text(f"value {value:+.3g}", (x, 72), 14, GOLD, anchor)
            shares = overlay.probabilities[seat]
            for heading, share in () if shares is None else zip(HEADINGS, shares, strict=True):
                if share >= 0.01:
                    tail = centre + heading * (RADIUS + 2)
                    canvas.arrow(tail, tail + heading * (8 + 20 * share), GOLD, 2 + 4 * share)
                    canvas.label(f"{share:.0%}", tail + heading * 44, 11)
