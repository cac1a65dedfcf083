"""What all grid soccer shares: the pitch, the state's layout, moves and goals.

A state is the row and column of each player in agent order (blue first), then the carrier's number.
"""

from typing import NamedTuple

import numpy as np

from soccer_zoo.core.compiling import inlined

NONE, FRONT, BACK, LEFT, RIGHT = range(5)
ACTION_NAMES = ("none", "front", "back", "left", "right")
# By action, for blue; red's front is the other way.
ROW_STEP = np.array([0, 0, 0, -1, 1])
COLUMN_STEP = np.array([0, 1, -1, 0, 0])
ROW, COLUMN = 0, 1
CARRIER = -1
MAX_TEAM = 11
MAX_PLAYERS = 2 * MAX_TEAM


class Pitch(NamedTuple):
    height: int
    width: int
    goal_top: int
    goal_height: int
    blue_players: int
    players: int
    draw_probability: float
    kick_off: np.ndarray  # a state, less its carrier


@inlined
def cell_of(state: np.ndarray, player: int) -> tuple[int, int]:
    return state[2 * player + ROW], state[2 * player + COLUMN]


@inlined
def place(state: np.ndarray, player: int, row: int, column: int) -> None:
    state[2 * player + ROW] = row
    state[2 * player + COLUMN] = column


@inlined
def is_blue(pitch: Pitch, player: int) -> bool:
    return player < pitch.blue_players


@inlined
def destination(pitch: Pitch, state: np.ndarray, player: int, action: int) -> tuple[int, int]:
    """Where the action leads if nobody is in the way. A move off the pitch is a stay."""
    row, column = cell_of(state, player)
    row += ROW_STEP[action]
    column += COLUMN_STEP[action] if is_blue(pitch, player) else -COLUMN_STEP[action]
    return min(max(row, 0), pitch.height - 1), min(max(column, 0), pitch.width - 1)


@inlined
def scores(pitch: Pitch, state: np.ndarray, player: int, action: int) -> bool:
    row, column = cell_of(state, player)
    end_column = pitch.width - 1 if is_blue(pitch, player) else 0
    # One sum, since a rarely taken branch is faster than three unpredictable ones.
    misses = abs(state[CARRIER] - player) + abs(action - FRONT) + abs(column - end_column)
    return misses == 0 and pitch.goal_top <= row < pitch.goal_top + pitch.goal_height


@inlined
def pay_goal(pitch: Pitch, blue_scored: bool, prize: float, rewards: np.ndarray) -> None:
    for player in range(pitch.players):
        rewards[player] = prize if is_blue(pitch, player) == blue_scored else -prize
