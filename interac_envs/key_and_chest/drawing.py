"""The picture of the key and the chest."""

from interac_envs.drawing import TeamPainter
from soccer_zoo.core.viewer import Canvas
from soccer_zoo.core.viewer.canvas import GOLD, MUTED, NIGHT, PANEL, WHITE

WOOD, DARK_WOOD = (166, 108, 56), (112, 70, 36)


class ChestPainter(TeamPainter):
    def draw_agent(self, canvas: Canvas, seat: int, own: str) -> None:
        x, y = self.boxes[seat].center
        key, locked, opened = self.game.arguments.rewards
        if own.endswith("key"):
            canvas.box((x - 20, y - 18, 60, 8), GOLD)
            for tooth in 18, 32:
                canvas.box((x + tooth, y - 14, 8, 18), GOLD)
            canvas.disc((x - 28, y - 14), 18, GOLD)
            canvas.disc((x - 28, y - 14), 8, PANEL)
        elif own.endswith("chest"):
            is_open = own == "open chest"
            canvas.box((x - 40, y - (46 if is_open else 38), 80, 22), DARK_WOOD, rounding=8)
            for coin in range(-24, 25, 16) if is_open else ():
                canvas.disc((x + coin, y - 20), 10, GOLD)
            canvas.box((x - 40, y - 18, 80, 32), WOOD)
            canvas.box((x - 6, y - 18, 12, 14), NIGHT if is_open else GOLD)
        worth = {"key": key, "locked chest": locked, "open chest": opened}.get(own)
        canvas.text(
            own if worth is None else f"{own}: {worth:g}", (x, y + 30), 14, MUTED if worth is None else WHITE
        )
