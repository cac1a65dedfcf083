"""The entries of Q_interac that a user fixes by hand."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import numpy as np

from interac_envs.description import View
from interac_envs.game import InteracGame
from interac_envs.rules import NOBODY, PAIRED, ROLES
from interac_envs.tabulating import call
from soccer_zoo.core.errors import InputError, unknown
from soccer_zoo.core.settings import AnyCase, Real, Settings

# An agent, or None for all; a stance, own state and partner's state; a result; its value.
Entry = tuple[str | None, tuple[int, int, int], int, float]


class Pin(Settings):
    """A value for one result. Each other key narrows where it holds; a state is a list of its fields."""

    result: str
    value: Real
    agent: str | None = None
    role: Annotated[Literal["active", "passive"], AnyCase] | None = None
    interaction: str | None = None
    slot: str | None = None
    state: Any = None
    partner_state: Any = None

    def covers(self, view: View) -> bool:
        wanted = {key: _as_tuples(getattr(self, key)) for key in View._fields if key != "phase"}
        return all(value is None or value == getattr(view, key) for key, value in wanted.items())


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value


def _paired_views(game: InteracGame) -> Iterator[tuple[tuple[int, int, int], View]]:
    """Every stance, own state and partner's state that a pair can be in, with the view of it."""
    for trigger, active, passive in np.argwhere(game.rules.cases != NOBODY).tolist():
        for role, states in enumerate([(active, passive), (passive, active)]):
            key = PAIRED + len(ROLES) * trigger + role, states[0], states[1]
            yield key, game.view(*key)


def pinned_values(
    game: InteracGame, seats: Sequence[int], pins: Sequence[Pin] | None, giver_value: float
) -> Iterator[np.ndarray]:
    """Each seat's (observations, actions) pins, NaN elsewhere. With no `pins`, givers get `giver_value`."""
    entries = _givers(game, giver_value) if pins is None else [e for pin in pins for e in _entries(game, pin)]
    return (_laid_out(game, seat, entries) for seat in seats)


def _laid_out(game: InteracGame, seat: int, entries: list[Entry]) -> np.ndarray:
    book = game.codebook
    by_view = np.full(
        (PAIRED + len(ROLES) * book.triggers, book.states, book.states, len(game.action_names)), np.nan
    )
    for agent, key, action, value in entries:
        if agent in (None, game.agents[seat]):
            by_view[key][action] = value
    return by_view[book.read(seat, np.arange(book.observations))]


def _givers(game: InteracGame, value: float) -> list[Entry]:
    entries: list[Entry] = []
    for key, view in _paired_views(game):
        interaction = game.tables.triggers[(key[0] - PAIRED) // len(ROLES)].interaction
        if interaction.gives and call(f"{interaction.name}'s gives", interaction.gives, view):
            results = [name for name in interaction.results if name != interaction.default]
            entries += [(None, key, game.action(name), value) for name in results]
    if not entries:
        raise InputError("the task does not say who gives in an interaction, so list the pins")
    return entries


def _entries(game: InteracGame, pin: Pin) -> list[Entry]:
    if pin.agent is not None:
        game.seat(pin.agent)
    results = [name for each, _ in game.tables.triggers for name in (*each.results, each.default)]
    if pin.result not in results:
        raise unknown("result", pin.result, results)
    action = game.action(pin.result)
    entries: list[Entry] = [
        (pin.agent, key, action, pin.value)
        for key, view in _paired_views(game)
        if pin.covers(view) and game.rules.masks[0, key[0], key[1], action]
    ]
    if not entries:
        raise InputError(f"no interaction matches the pin {pin.model_dump(exclude_none=True)}")
    return entries
