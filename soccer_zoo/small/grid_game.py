"""Hu and Wellman's (2003) grid games: two walkers cross a 3 × 3 board without bumping.

A state is the row and column of the first player, then of the second.
"""

from itertools import product
from typing import Annotated, Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pydantic import Field

from soccer_zoo.core.chance import Chance, flip
from soccer_zoo.core.compiling import inlined
from soccer_zoo.core.game import Game, GameArguments, Kernels
from soccer_zoo.core.settings import Whole

SIDE = 3
CELLS = SIDE * SIDE
UP, DOWN, LEFT, RIGHT = range(4)
ROW_STEP = np.array([-1, 1, 0, 0])
COLUMN_STEP = np.array([0, 0, -1, 1])
PRIZE, BUMP = 100.0, -1.0
# Cells are numbered in reading order.
STARTS = (6, 8)


class Board(NamedTuple):
    goals: tuple[int, int]  # by player
    barrier: float  # the chance that "up" from a start cell fails


LAYOUTS = {1: Board((2, 0), 0.0), 2: Board((1, 1), 0.5)}


@inlined
def _cell(state: np.ndarray, player: int) -> int:
    return state[2 * player] * SIDE + state[2 * player + 1]


@inlined
def _place(state: np.ndarray, player: int, cell: int) -> None:
    state[2 * player], state[2 * player + 1] = cell // SIDE, cell % SIDE


@inlined
def _destination(board: Board, cell: int, action: int, chance: Chance) -> int:
    if action == UP and cell in STARTS and flip(chance, board.barrier):
        return cell
    row = min(max(cell // SIDE + ROW_STEP[action], 0), SIDE - 1)
    return row * SIDE + min(max(cell % SIDE + COLUMN_STEP[action], 0), SIDE - 1)


@inlined
def kick_off(board: Board, state: np.ndarray, chance: Chance) -> None:
    for player in range(2):
        _place(state, player, STARTS[player])


@inlined
def transition(
    board: Board, state: np.ndarray, actions: np.ndarray, chance: Chance, rewards: np.ndarray
) -> bool:
    cells = (
        _destination(board, _cell(state, 0), actions[0], chance),
        _destination(board, _cell(state, 1), actions[1], chance),
    )
    if cells[0] == cells[1] and cells[0] not in board.goals:
        rewards[0] = rewards[1] = BUMP
        return False
    for player in range(2):
        _place(state, player, cells[player])
        rewards[player] = PRIZE if cells[player] == board.goals[player] else 0.0
    return cells[0] == board.goals[0] or cells[1] == board.goals[1]


@inlined
def observe(board: Board, state: np.ndarray, observations: np.ndarray) -> None:
    observations[0] = observations[1] = _cell(state, 0) * CELLS + _cell(state, 1)


class GridGame(Game):
    """A general-sum race in which both can win."""

    id = "soccer_zoo/grid_game-v0"
    painter = "soccer_zoo.small.grid_game_drawing:GridGamePainter"
    agents = teams = ("player_0", "player_1")
    action_names = ("up", "down", "left", "right")
    kernels = Kernels(kick_off, transition, observe)
    frames_per_second = 2
    rules: Board

    class Arguments(GameArguments):
        layout: Annotated[Whole, Field(ge=1, le=len(LAYOUTS))] = 1

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.rules = LAYOUTS[self.arguments.layout]
        self.state_space = spaces.Box(0, SIDE - 1, (4,), np.int64)
        self.observation_space = spaces.Discrete(CELLS * CELLS)
        self.action_spaces = [spaces.Discrete(len(self.action_names))] * 2

    @staticmethod
    def cells(state: np.ndarray) -> list[int]:
        """Each player's cell number."""
        return (state[::2] * SIDE + state[1::2]).tolist()

    def why_impossible(self, state: np.ndarray) -> str | None:
        cells = self.cells(state)
        for agent, cell, goal in zip(self.agents, cells, self.rules.goals, strict=True):
            if cell == goal:
                return f"{agent} is already at its goal"
        return f"both players are in cell {divmod(cells[0], SIDE)}" if cells[0] == cells[1] else None

    def state_count(self) -> int:
        return len(self.all_states())

    def all_states(self) -> np.ndarray:
        states = np.array(list(product(range(SIDE), repeat=4)))
        return states[[self.why_impossible(state) is None for state in states]]

    def scripted_actions(self, seat: int, observations: np.ndarray) -> np.ndarray:
        """A shortest path. The first player goes up first and the second across first, so they never meet."""
        rows, columns = np.divmod(np.divmod(observations, CELLS)[seat], SIDE)
        goal_column = self.rules.goals[seat] % SIDE
        climbs = columns == goal_column if seat else rows > 0
        actions = np.where(climbs, UP, np.where(columns < goal_column, RIGHT, LEFT))
        return np.eye(len(self.action_names))[actions]

    def as_text(self, state: np.ndarray) -> str:
        """Players are A and B, their goals a and b, and a barrier is ~."""
        marks = [""] * CELLS
        for letter, cell in zip("ABab", [*self.cells(state), *self.rules.goals], strict=True):
            marks[cell] += letter if letter.upper() not in marks[cell] else ""
        rows = [
            "|" + "".join(f"{mark or '.':^4}" for mark in marks[n : n + SIDE]) + "|"
            for n in range(0, CELLS, SIDE)
        ]
        if self.rules.barrier:
            rows.insert(-1, "|~~~~    ~~~~|")
        edge = "+" + "----" * SIDE + "+"
        return "\n".join([edge, *rows, edge])
