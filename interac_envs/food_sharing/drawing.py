"""The picture of food sharing: each forager's face and store."""

from interac_envs.drawing import GREEN, LEGIBLE_CARD, TeamPainter
from interac_envs.food_sharing.task import Forager
from soccer_zoo.core.viewer import Canvas
from soccer_zoo.core.viewer.canvas import GOLD, MUTED, NIGHT, RED


class FoodPainter(TeamPainter):
    def draw_agent(self, canvas: Canvas, seat: int, own: Forager) -> None:
        box, given = self.boxes[seat], self.game.arguments
        x, y, radius = box.left + 0.25 * box.width, box.centery - 0.04 * box.height, 0.2 * box.height
        canvas.disc((x, y), radius, RED if own.hungry else GREEN)
        step = min(0.15, 0.45 / given.capacity) * box.width
        for unit in range(given.capacity):
            canvas.disc(
                (box.centerx + (unit + 0.5) * step, y), 0.4 * step, GOLD if unit < own.food else NIGHT
            )
        if box.width < 2 * LEGIBLE_CARD:
            return
        for side in -1, 1:
            canvas.disc((x + 0.35 * side * radius, y - 0.25 * radius), 0.11 * radius, NIGHT)
            corner = x + 0.45 * side * radius, y + (0.55 if own.hungry else 0.25) * radius
            canvas.line((x, y + (0.3 if own.hungry else 0.55) * radius), corner, NIGHT, 3)
        at = box.centerx + given.capacity * step / 2, y + 0.4 * step + 12
        canvas.text(f"finds {given.rates[seat]:.0%}", at, 12, MUTED)
