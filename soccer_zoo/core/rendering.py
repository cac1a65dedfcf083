"""What `render()` shows of a running env."""

import numpy as np

from soccer_zoo.core.game import Game


def render_modes(game: Game) -> list[str]:
    text = ["ansi"] if game.state_space.dtype.kind == "i" else []
    return (["human", "rgb_array"] if game.painter else []) + text


class Renderer:
    def __init__(self, game: Game, mode: str) -> None:
        self._game = game

    def kicked_off(self, state: np.ndarray, new_series: bool) -> None:
        self._state = state.copy()

    def stepped(self, state: np.ndarray, actions: np.ndarray, rewards: np.ndarray, ended: bool) -> None:
        self._state = state.copy()

    def render(self) -> np.ndarray | str | None:
        return self._game.as_text(self._state)

    def close(self) -> None:
        pass
