"""The three views of a grid pitch. Red sees the columns mirrored, so one policy plays either colour."""

import numpy as np
from gymnasium import spaces

from soccer_zoo.core.compiling import inlined, kernel
from soccer_zoo.core.errors import InputError
from soccer_zoo.grid.pitch import CARRIER, Pitch, cell_of, is_blue

BALL_PLANE, OWN_PLANE, OTHER_PLANE, SELF_PLANE = range(4)
# A vector holds these three numbers for each player.
SEEN_ROW, SEEN_COLUMN, SEEN_BALL = range(3)


@inlined
def player_at_rank(pitch: Pitch, observer: int, rank: int) -> int:
    """An observer ranks itself first, then its team-mates, then its opponents, each in agent order."""
    if rank == 0:
        return observer
    team_start = 0 if is_blue(pitch, observer) else pitch.blue_players
    player = team_start + rank - (team_start + rank <= observer)
    return player if player < pitch.players else player - pitch.players


@inlined
def seen_cell(pitch: Pitch, state: np.ndarray, observer: int, player: int) -> tuple[int, int]:
    row, column = cell_of(state, player)
    return row, column if is_blue(pitch, observer) else pitch.width - 1 - column


@inlined
def observe_index(pitch: Pitch, state: np.ndarray, observations: np.ndarray) -> None:
    for observer in range(pitch.players):
        index = carrier_rank = 0
        for rank in range(pitch.players):
            player = player_at_rank(pitch, observer, rank)
            row, column = seen_cell(pitch, state, observer, player)
            index = (index * pitch.height + row) * pitch.width + column
            carrier_rank += rank * (player == state[CARRIER])
        observations[observer] = index * pitch.players + carrier_rank


@kernel
def observe_map(pitch: Pitch, state: np.ndarray, observations: np.ndarray) -> None:
    for entry in range(observations.size):
        observations.flat[entry] = 0
    for observer in range(pitch.players):
        for player in range(pitch.players):
            row, column = seen_cell(pitch, state, observer, player)
            same_team = is_blue(pitch, player) == is_blue(pitch, observer)
            observations[observer, OWN_PLANE if same_team else OTHER_PLANE, row, column] = 1
            observations[observer, BALL_PLANE, row, column] = player == state[CARRIER]
            if player == observer and observations.shape[1] > SELF_PLANE:
                observations[observer, SELF_PLANE, row, column] = 1


@kernel
def observe_vector(pitch: Pitch, state: np.ndarray, observations: np.ndarray) -> None:
    row_scale, column_scale = 1 / max(1, pitch.height - 1), 1 / (pitch.width - 1)
    for observer in range(pitch.players):
        for rank in range(pitch.players):
            player = player_at_rank(pitch, observer, rank)
            row, column = seen_cell(pitch, state, observer, player)
            observations[observer, 3 * rank + SEEN_ROW] = (2 * row - pitch.height + 1) * row_scale
            observations[observer, 3 * rank + SEEN_COLUMN] = (2 * column - pitch.width + 1) * column_scale
            observations[observer, 3 * rank + SEEN_BALL] = 1 if player == state[CARRIER] else -1


OBSERVERS = {"index": observe_index, "map": observe_map, "vector": observe_vector}


def index_count(pitch: Pitch) -> int:
    count = pitch.players * (pitch.height * pitch.width) ** pitch.players
    if count > np.iinfo(np.int64).max:
        raise InputError(
            f'observation="index" overflows int64 with {pitch.players} players on '
            f'{pitch.height} × {pitch.width}; use "map" or "vector"'
        )
    return count


def observation_space(pitch: Pitch, kind: str) -> spaces.Space:
    if kind == "index":
        return spaces.Discrete(index_count(pitch))
    if kind == "map":
        planes = 3 if pitch.players == 2 else 4
        return spaces.Box(0, 1, (planes, pitch.height, pitch.width), np.int8)
    return spaces.Box(-1, 1, (3 * pitch.players,), np.float32)


def decode_index(pitch: Pitch, index: int, observer: int) -> np.ndarray:
    """The state that `observer` sees as `index`."""
    if not isinstance(index, int | np.integer) or not 0 <= index < index_count(pitch):
        raise InputError(f"index should be a whole number below {index_count(pitch)}, not {index!r}")
    *cells, carrier_rank = np.unravel_index(
        index, (pitch.height, pitch.width) * pitch.players + (pitch.players,)
    )
    players = [player_at_rank(pitch, observer, rank) for rank in range(pitch.players)]
    positions = np.empty((pitch.players, 2), np.int64)
    positions[players] = np.reshape(cells, (-1, 2))
    if observer >= pitch.blue_players:
        positions[:, 1] = pitch.width - 1 - positions[:, 1]
    return np.append(positions, players[carrier_rank])
