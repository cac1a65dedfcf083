"""The grid bot. It reads the "vector" view, so it always attacks the last column and is player 0.

The carrier runs at the goal and dodges. Of its team-mates, the hindmost covers and the rest run in
support. Without the ball, the nearest player gets in the carrier's way, the hindmost of the others
keeps goal, and the rest hold a line. Equally good moves are mixed, so that no duel repeats for ever.
"""

import numpy as np

from soccer_zoo.core.compiling import inlined, kernel, local_array
from soccer_zoo.grid.observations import SEEN_BALL, SEEN_COLUMN, SEEN_ROW
from soccer_zoo.grid.pitch import (
    BACK,
    CARRIER,
    FRONT,
    LEFT,
    MAX_PLAYERS,
    NONE,
    RIGHT,
    Pitch,
    cell_of,
    destination,
    place,
    scores,
)

ME, NOBODY = 0, -1
STATE_SIZE = 2 * MAX_PLAYERS + 1
# Weights of a move, against 1 for one that makes progress.
CONTESTED, SIDESTEP, FEINT, TACKLE = 0.25, 0.02, 0.01, 1.0


@inlined
def _read(pitch: Pitch, observation: np.ndarray, state: np.ndarray) -> None:
    """The state in which the observer is the first blue player."""
    state[CARRIER] = ME
    for rank in range(pitch.players):
        row = round((observation[3 * rank + SEEN_ROW] + 1) * (pitch.height - 1) / 2)
        column = round((observation[3 * rank + SEEN_COLUMN] + 1) * (pitch.width - 1) / 2)
        place(state, rank, row, column)
        if observation[3 * rank + SEEN_BALL] > 0:
            state[CARRIER] = rank


@inlined
def _steps(cell: tuple[int, int], other: tuple[int, int]) -> int:
    return abs(cell[0] - other[0]) + abs(cell[1] - other[1])


@inlined
def _mouth_row(pitch: Pitch, row: int) -> int:
    return min(max(row, pitch.goal_top), pitch.goal_top + pitch.goal_height - 1)


@inlined
def _anyone_within(state: np.ndarray, first: int, stop: int, cell: tuple[int, int], steps: int) -> bool:
    found = False
    for player in range(first, stop):
        found |= _steps(cell_of(state, player), cell) <= steps
    return found


@inlined
def _hindmost(pitch: Pitch, state: np.ndarray, busy: int) -> int:
    """Ties go by row, on which team-mates agree although each lists the team in its own order."""
    found, least = NOBODY, pitch.width * pitch.height
    for mate in range(pitch.blue_players):
        row, column = cell_of(state, mate)
        if mate != busy and column * pitch.height + row < least:
            found, least = mate, column * pitch.height + row
    return found


@inlined
def _nearest(pitch: Pitch, state: np.ndarray, cell: tuple[int, int]) -> int:
    found = ME
    for mate in range(1, pitch.blue_players):
        own, best = cell_of(state, mate), cell_of(state, found)
        if (_steps(own, cell), own) < (_steps(best, cell), best):
            found = mate
    return found


@inlined
def _lane(pitch: Pitch, state: np.ndarray) -> int:
    """My row when the team spreads evenly across the pitch, in the order in which it stands."""
    above = 0
    for mate in range(1, pitch.blue_players):
        above += cell_of(state, mate) < cell_of(state, ME)
    return (2 * above + 1) * pitch.height // (2 * pitch.blue_players)


@kernel
def _head_for(pitch: Pitch, state: np.ndarray, target: tuple[int, int], weights: np.ndarray) -> None:
    here, carrying = cell_of(state, ME), state[CARRIER] == ME
    if here == target:
        weights[NONE] = 1.0
        return
    blocked = True
    for action in (FRONT, BACK, LEFT, RIGHT):
        cell = destination(pitch, state, ME, action)
        if _anyone_within(state, ME, pitch.players, cell, 0):
            continue
        if _steps(cell, target) < _steps(here, target):
            contested = carrying and _anyone_within(state, pitch.blue_players, pitch.players, cell, 1)
            weights[action] = CONTESTED if contested else 1.0
            blocked = False
        elif (action in (LEFT, RIGHT)) == (here[0] == target[0]):
            weights[action] = SIDESTEP
    for action in (FRONT, BACK, LEFT, RIGHT):
        if not blocked and weights[action] == SIDESTEP:
            weights[action] = 0.0
    weights[NONE] = FEINT if blocked else 0.0


@inlined
def _lunge(
    pitch: Pitch, state: np.ndarray, target: tuple[int, int], weight: float, weights: np.ndarray
) -> None:
    """Also move into an opponent who is next to me and no further from `target`."""
    for action in (FRONT, BACK, LEFT, RIGHT):
        cell = destination(pitch, state, ME, action)
        nearer = _steps(cell, target) < _steps(cell_of(state, ME), target)
        if nearer and _anyone_within(state, pitch.blue_players, pitch.players, cell, 0):
            weights[action] = weight


@inlined
def _attack(pitch: Pitch, state: np.ndarray, tackles: bool, weights: np.ndarray) -> None:
    row, column = cell_of(state, state[CARRIER])
    if scores(pitch, state, ME, FRONT):
        weights[FRONT] = 1.0
    elif state[CARRIER] == ME:
        goal = _mouth_row(pitch, row), pitch.width - 1
        _head_for(pitch, state, goal, weights)
        if tackles:
            _lunge(pitch, state, goal, SIDESTEP, weights)
    elif _hindmost(pitch, state, state[CARRIER]) == ME:
        _head_for(pitch, state, (_mouth_row(pitch, row), column // 3), weights)
    else:
        _head_for(pitch, state, (_lane(pitch, state), max(0, column - 1)), weights)
    if state[CARRIER] != ME:
        # Meeting one's own carrier in a cell can only hold it up.
        for action in (FRONT, BACK, LEFT, RIGHT):
            cell = destination(pitch, state, ME, action)
            if _steps(cell, (row, column)) == 1 and cell[1] >= column:
                weights[NONE] += weights[action]
                weights[action] = 0.0


@inlined
def _defend(pitch: Pitch, state: np.ndarray, tackles: bool, weights: np.ndarray) -> None:
    row, column = carrier = cell_of(state, state[CARRIER])
    goal_row = _mouth_row(pitch, row)
    in_the_way = (row, column - 1) if column > 0 else (row + np.sign(goal_row - row), 0)
    presser = _nearest(pitch, state, in_the_way)
    if presser == ME:
        _head_for(pitch, state, in_the_way, weights)
        if tackles and _steps(cell_of(state, ME), carrier) == 1:
            _lunge(pitch, state, carrier, TACKLE, weights)
    elif _hindmost(pitch, state, presser) == ME:
        _head_for(pitch, state, (goal_row, 0), weights)
    else:
        _head_for(pitch, state, ((_lane(pitch, state) + row) // 2, column // 2), weights)


@kernel
def play(pitch: Pitch, tackles: bool, observations: np.ndarray, probabilities: np.ndarray) -> None:
    """Fills zeroed `probabilities`. `pitch.blue_players` is the size of the bot's own team.

    With `tackles`, moving into an opponent can win the ball, or keep it.
    """
    state = local_array(STATE_SIZE, np.int64)[: 2 * pitch.players + 1]
    for index in range(len(observations)):
        weights = probabilities[index]
        _read(pitch, observations[index], state)
        if state[CARRIER] < pitch.blue_players:
            _attack(pitch, state, tackles, weights)
        else:
            _defend(pitch, state, tackles, weights)
        total = 0.0
        for weight in weights:
            total += weight
        for action in range(len(weights)):
            weights[action] /= total
