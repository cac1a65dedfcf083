"""The same rules, compiled for one against one, where loops over the players can be unrolled."""

from functools import cache
from typing import Any

import numpy as np

from soccer_zoo.core.chance import Chance
from soccer_zoo.core.compiling import inlined
from soccer_zoo.core.game import Kernels
from soccer_zoo.grid.pitch import Pitch


@inlined
def _one_a_side(pitch: Pitch) -> Pitch:
    return Pitch(
        pitch.height,
        pitch.width,
        pitch.goal_top,
        pitch.goal_height,
        1,
        2,
        pitch.draw_probability,
        pitch.kick_off,
    )


@cache
def _duel_transition(transition: Any) -> Any:
    @inlined
    def duel_transition(
        pitch: Pitch, state: np.ndarray, actions: np.ndarray, chance: Chance, rewards: np.ndarray
    ) -> bool:
        return transition(_one_a_side(pitch), state, actions, chance, rewards)

    return duel_transition


@cache
def _duel_observe(observe: Any) -> Any:
    @inlined
    def duel_observe(pitch: Pitch, state: np.ndarray, observations: np.ndarray) -> None:
        observe(_one_a_side(pitch), state, observations)

    return duel_observe


def for_a_duel(kernels: Kernels) -> Kernels:
    return Kernels(kernels.kick_off, _duel_transition(kernels.transition), _duel_observe(kernels.observe))
