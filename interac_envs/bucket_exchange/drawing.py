"""The picture of the bucket brigade."""

import pygame

from interac_envs.bucket_exchange.task import Firefighter
from interac_envs.drawing import HEADER, MARGIN, TALLEST, WIDTH, TeamPainter, lay_out
from soccer_zoo.core.viewer import Canvas
from soccer_zoo.core.viewer.canvas import GOLD, MUTED, NIGHT, PANEL, RED, WHITE, Point, mix

WATER, FLAME = (70, 170, 255), (255, 130, 40)
LARGEST_CELL, CELL_SHAPE = 104, 1.7  # height over width
BUCKET = (-0.2, -0.17), (0.2, -0.17), (0.14, 0.17), (-0.14, 0.17)
FIRE = (
    (0, -0.36),
    (0.1, -0.1),
    (0.19, -0.2),
    (0.27, 0.1),
    (0.14, 0.27),
    (-0.14, 0.27),
    (-0.27, 0.08),
    (-0.14, -0.14),
)


def _placed(shape: tuple[tuple[float, float], ...], at: Point, size: float) -> list[Point]:
    return [(at[0] + x * size, at[1] + y * size) for x, y in shape]


class BucketPainter(TeamPainter):
    """Rooms run left to right and wrap like text. In the corridor, each agent has a lane of its own."""

    def lay_out(self) -> list[pygame.FRect]:
        given = self.game.arguments
        self._in_rooms = given.layout == "rooms"
        if self._in_rooms:
            boxes = lay_out(
                given.agents, LARGEST_CELL * given.length, CELL_SHAPE / given.length, 0.12 / given.length
            )
        else:
            width = min(WIDTH - 2 * MARGIN, LARGEST_CELL * given.length)
            cell = width / given.length
            lane = min(0.9 * cell, (TALLEST - HEADER - MARGIN - cell) / given.agents)
            top = HEADER + 0.8 * cell
            boxes = [
                pygame.FRect((WIDTH - width) / 2, top + seat * lane, width, lane)
                for seat in range(given.agents)
            ]
        self._cell = boxes[0].width / given.length
        self._figure = min(self._cell, boxes[0].height)
        return boxes

    def position(self, seat: int, own: Firefighter) -> Point:
        box = self.boxes[seat]
        return box.left + (own.cell + 0.5) * self._cell, box.bottom - 0.3 * self._figure

    def draw_background(self, canvas: Canvas) -> None:
        cell, first, last = self._cell, self.boxes[0], self.boxes[-1]
        hall = pygame.FRect(first.left, HEADER, first.width, last.bottom - HEADER)
        for box in self.boxes if self._in_rooms else [hall]:
            canvas.box(box, PANEL)
            for column in range(1, self.game.arguments.length, 2):
                canvas.box((box.left + column * cell, box.top, cell, box.height), mix(PANEL, WHITE, 0.04))
        well_room, fire_room = (first, last) if self._in_rooms else (hall, hall)
        well = well_room.left + cell / 2, well_room.top + 0.4 * cell
        canvas.disc(well, 0.29 * cell, MUTED)
        canvas.disc(well, 0.21 * cell, WATER)
        fire = fire_room.right - cell / 2, fire_room.top + 0.42 * cell
        canvas.polygon(_placed(FIRE, fire, cell), FLAME)
        canvas.polygon(_placed(FIRE, (fire[0], fire[1] + 0.12 * cell), 0.5 * cell), GOLD)

    def draw_agent(self, canvas: Canvas, seat: int, own: Firefighter) -> None:
        (x, y), size = self.position(seat, own), self._figure
        if size < 12:
            canvas.disc((x, y), max(1.5, 0.4 * size), WATER if own.full else RED)
            return
        canvas.box(
            (x - 0.36 * size, y - 0.24 * size, 0.28 * size, 0.46 * size), RED, rounding=round(size / 12)
        )
        canvas.disc((x - 0.22 * size, y - 0.38 * size), 0.12 * size, GOLD)
        bucket = x + 0.18 * size, y + 0.04 * size
        canvas.polygon(_placed(BUCKET, bucket, size), WHITE)
        canvas.polygon(_placed(BUCKET, bucket, 0.78 * size), WATER if own.full else NIGHT)
