"""The picture of a matrix game: its payoff table, with the cell last played lit."""

import pygame

from soccer_zoo.core.viewer import Canvas, Overlay, Painter, Scene
from soccer_zoo.core.viewer.canvas import GOLD, MUTED, NIGHT, PANEL, TEAM_COLOURS, WHITE, mix
from soccer_zoo.small.matrix import MatrixGame

TABLE = pygame.FRect(170, 130, 440, 276)
ROW_PLAYER, COLUMN_PLAYER = 0, 1
INKS = tuple(mix(colour, WHITE, 0.35) for colour in TEAM_COLOURS)
LEGIBLE_SIZE = 8  # of text; a table too fine for it is shaded by payoff instead
GAUGE = 5


class MatrixPainter(Painter):
    size = (640, 432)

    def __init__(self, game: MatrixGame) -> None:
        super().__init__(game)
        self._payoffs = game.rules.cells
        rows, columns, _ = self._payoffs.shape
        self._cell_size = TABLE.width / columns, TABLE.height / rows
        longest = max(len(f"{payoff:.3g}") for payoff in self._payoffs[:20, :20].flat)
        self._text_size = int(min(24, self._cell_size[1] / 2, self._cell_size[0] / (1.5 * longest + 1.5)))

    def _cell(self, row: int, column: int) -> pygame.FRect:
        width, height = self._cell_size
        return pygame.FRect(TABLE.left + column * width, TABLE.top + row * height, width, height)

    def draw_background(self, canvas: Canvas) -> None:
        rows, columns, _ = self._payoffs.shape
        if self._text_size < LEGIBLE_SIZE:
            self._shade(canvas)
            return
        size = min(16, self._text_size)
        for row in range(rows):
            at = TABLE.left - 18, self._cell(row, 0).centery
            canvas.text(self.action_name(row), at, size, INKS[ROW_PLAYER], "midright", bold=True)
        for column in range(columns):
            at = self._cell(0, column).centerx, TABLE.top - 26
            canvas.text(self.action_name(column), at, size, INKS[COLUMN_PLAYER], bold=True)
            for row in range(rows):
                cell = self._cell(row, column)
                canvas.box(cell.inflate(-4, -4), PANEL, rounding=6)
                for ink, payoff, side in zip(INKS, self._payoffs[row, column], (-1, 1), strict=True):
                    at = cell.centerx + side * cell.width / 5, cell.centery
                    canvas.text(f"{payoff:.3g}", at, self._text_size, ink, bold=True)

    def _shade(self, canvas: Canvas) -> None:
        """Each player's payoff lights its own colour."""
        spread = self._payoffs - self._payoffs.min()
        light = (spread / (spread.max() or 1)) @ TEAM_COLOURS * 0.7 + NIGHT
        image = pygame.surfarray.make_surface(light.clip(0, 255).astype("uint8").swapaxes(0, 1))
        canvas.surface.blit(pygame.transform.scale(image, TABLE.size), TABLE)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        canvas.text(f"round {scene.clock} / {self.game.max_steps}", (canvas.width / 2, 26), 14, MUTED)
        for seat, x, anchor in (ROW_PLAYER, 24, "midleft"), (COLUMN_PLAYER, canvas.width - 24, "midright"):
            canvas.text(scene.names[self.game.teams[seat]], (x, 26), 18, INKS[seat], anchor, True, room=220)
            canvas.text(f"total {scene.returns[seat]:.6g}", (x, 50), 15, WHITE, anchor)
        if scene.actions is not None:
            lit = self._cell(*scene.actions)
            canvas.box(lit.inflate(max(0, 8 - lit.width), max(0, 8 - lit.height)), GOLD, 3, rounding=8)

    def draw_overlay(self, canvas: Canvas, scene: Scene, overlay: Overlay) -> None:
        for seat, x, anchor in (ROW_PLAYER, 24, "midleft"), (COLUMN_PLAYER, canvas.width - 24, "midright"):
            if (value := overlay.values[seat]) is not None:
                canvas.text(f"value {value:+.3g}", (x, 70), 14, GOLD, anchor)
            shares = overlay.probabilities[seat]
            for action, share in enumerate(() if shares is None else shares):
                if seat == ROW_PLAYER:
                    cell = self._cell(action, 0)
                    gauge = (TABLE.left - 10, cell.top + 2, GAUGE, max(1, cell.height - 4) * share)
                    label_at = 28.0, cell.centery
                else:
                    cell = self._cell(0, action)
                    gauge = (cell.left + 2, TABLE.top - 10, max(1, cell.width - 4) * share, GAUGE)
                    label_at = cell.centerx, TABLE.top - 44
                canvas.box(gauge, GOLD)
                if self._text_size >= LEGIBLE_SIZE:
                    canvas.text(f"{share:.0%}", label_at, min(13, self._text_size), GOLD)
