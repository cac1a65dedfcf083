"""The picture of any interaction task: a card for each agent, and a line for each pair with its payment."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pygame

from interac_envs.game import TEAM, InteracGame
from interac_envs.rules import ACT, PHASE, PHASES, result_of
from soccer_zoo.core.viewer import Canvas, Painter, Scene
from soccer_zoo.core.viewer.canvas import BLUE, GOLD, MUTED, NIGHT, PANEL, WHITE, Colour, Point

GREEN = (88, 204, 130)
WIDTH, HEADER, MARGIN, TALLEST = 720, 68, 20, 600
CARD_WIDTH, CARD_SHAPE = 300, 0.62  # at most, in pixels; height over width
LEGIBLE_CARD = 90
LEGIBLE_PAIRS = 12


def lay_out(count: int, widest: float, shape: float, gap: float = 0.0) -> list[pygame.FRect]:
    """The largest `count` boxes that fit below the header, in reading order. `gap` is a share of one."""
    room = WIDTH - 2 * MARGIN, TALLEST - HEADER - MARGIN

    def pitch(columns: int) -> float:
        return min(widest, room[0] / columns, room[1] / math.ceil(count / columns) / shape)

    columns = max(range(count, 0, -1), key=lambda columns: min(pitch(columns), 0.7 * widest))
    width, left = pitch(columns), (WIDTH - columns * pitch(columns)) / 2
    places = (divmod(number, columns) for number in range(count))
    boxes = (
        pygame.FRect(left + x * width, HEADER + y * width * shape, width, width * shape) for y, x in places
    )
    return [box.inflate(-gap * width, -gap * width) for box in boxes]


class TeamPainter(Painter):
    """A subclass draws an agent's state in `draw_agent`; one without cards also gives `position`."""

    def __init__(self, game: InteracGame) -> None:
        super().__init__(game)
        self.boxes = self.lay_out()
        self.size = WIDTH, 2 * math.ceil((self.boxes[-1].bottom + self.overlay_height + MARGIN / 2) / 2)

    def lay_out(self) -> list[pygame.FRect]:
        """Each agent's part of the picture."""
        return lay_out(len(self.game.agents), CARD_WIDTH, CARD_SHAPE, gap=0.08)

    def position(self, seat: int, own: Any) -> Point:
        """Where the line of an interaction ends."""
        box = self.boxes[seat]
        return box.centerx, box.bottom - 0.12 * box.height

    def draw_background(self, canvas: Canvas) -> None:
        for agent, box in zip(self.game.agents, self.boxes, strict=True):
            canvas.box(box, PANEL, rounding=round(box.width / 25))
            if box.width >= LEGIBLE_CARD:
                canvas.text(agent, (box.centerx, box.top + 14), 13, MUTED, bold=True, room=box.width - 8)

    def draw_agent(self, canvas: Canvas, seat: int, own: Any) -> None:
        box = self.boxes[seat]
        if box.width < LEGIBLE_CARD:
            states = self.game.tables.states
            shade = pygame.Color.from_hsva(300 * states.index(own) / len(states), 60, 90, 100)
            canvas.box(box, (shade.r, shade.g, shade.b))
            return
        fields = getattr(own, "_asdict", None)
        lines = [f"{name}: {value}" for name, value in fields().items()] if fields else [str(own)]
        size = round(min(20, box.width / 10, 0.4 * box.height / len(lines)))
        for number, line in enumerate(lines):
            at = box.centerx, box.centery + 1.2 * size * (number - (len(lines) - 1) / 2)
            canvas.text(line, at, size, room=box.width - 8)

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        self._draw_header(canvas, scene)
        states = self.game.own_states(scene.state)
        for seat, own in enumerate(states):
            self.draw_agent(canvas, seat, own)
        places = [self.position(seat, own) for seat, own in enumerate(states)]
        if scene.rewards is not None and np.count_nonzero(scene.rewards) <= LEGIBLE_PAIRS:
            for seat in np.flatnonzero(scene.rewards).tolist():
                reward = scene.rewards[seat]
                self._tag(canvas, f"{reward:+.3g}", places[seat], 0, GREEN if reward > 0 else MUTED)
        self._draw_pairs(canvas, scene, places)

    def _draw_header(self, canvas: Canvas, scene: Scene) -> None:
        played, rounds = scene.clock - scene.ended, self.game.arguments.max_cycles
        canvas.text(scene.names[TEAM], (MARGIN, 24), 16, WHITE, "midleft", bold=True, room=230)
        canvas.text(f"round {played // len(PHASES) + 1:,} / {rounds:,}", (WIDTH / 2, 20), 14, MUTED)
        canvas.text(
            f"team return {scene.returns.sum():.4g}", (WIDTH - MARGIN, 24), 16, GREEN, "midright", True
        )
        for phase, name in enumerate(PHASES):
            coming = not scene.ended and phase == scene.state[PHASE]
            canvas.text(name, (WIDTH / 2 + 70 * (phase - 1), 44), 14, WHITE if coming else PANEL, bold=True)

    def _draw_pairs(self, canvas: Canvas, scene: Scene, places: Sequence[Point]) -> None:
        """A request once it is granted; then its result, and who paid whom."""
        game, resolved = self.game, scene.actions is not None and scene.state[PHASE] == ACT
        pairs = game.pairs(scene.previous if resolved else scene.state)
        payments = scene.notes.get("payments", np.zeros(len(places)))
        for active, passive, trigger in pairs:
            middle = np.mean([places[active], places[passive]], axis=0)
            text, colour = f"{game.tables.triggers[trigger].interaction.name}?", WHITE
            if resolved:
                result = self._result(scene, active, passive, trigger)
                text, colour = (
                    game.action_names[result],
                    MUTED if result == game.rules.defaults[trigger] else BLUE,
                )
            paid = payments[active] if resolved else 0.0
            if paid:
                payer, payee = (passive, active) if paid > 0 else (active, passive)
                canvas.arrow(places[payer], places[payee], GOLD, 3)
            else:
                canvas.line(places[active], places[passive], colour, 3)
            if len(pairs) <= LEGIBLE_PAIRS:
                self._tag(canvas, text, middle, -1, WHITE if colour == BLUE else colour)
                if paid:
                    self._tag(canvas, f"pays {abs(paid):.2g}", middle, 1, GOLD)

    def _result(self, scene: Scene, active: int, passive: int, trigger: int) -> int:
        assert scene.actions is not None
        named = scene.actions[active]
        allowed = bool(self.game.masks_of(scene.previous)[active, named])
        return result_of(named, scene.actions[passive], allowed, self.game.rules.defaults[trigger])

    @staticmethod
    def _tag(canvas: Canvas, text: str, at: Point, line: int, colour: Colour) -> None:
        canvas.label(text, (at[0], at[1] + 17 * line), 13, colour, NIGHT)

    def notes(
        self, policies: Sequence[Any], observations: Sequence[np.ndarray], actions: np.ndarray
    ) -> Mapping[str, Any]:
        """Payments belong to the learners, so a policy that makes them is asked."""
        payer = next((policy for policy in policies if hasattr(policy, "payments")), None)
        return (
            {} if payer is None else {"payments": payer.payments(self.game, policies, observations, actions)}
        )
