"""Shapley's (1953) value iteration for two-player zero-sum Markov games."""

from typing import Any, NamedTuple

import numpy as np

from custom_policies.equilibria.minimax import minimax
from custom_policies.equilibria.tableau import Workspace, workspace
from custom_policies.planning.sweeps import Problem, converge, fill_stage
from soccer_zoo.core.compiling import kernel
from soccer_zoo.core.errors import InputError


class Equilibrium(NamedTuple):
    values: np.ndarray  # by state, for the row player
    row: np.ndarray  # (states, rows) probabilities
    column: np.ndarray  # (states, columns)
    error_bound: float  # no value is further than this from the true one
    sweeps: int


@kernel
def _sweep(
    problem: Problem, values: np.ndarray, stage: np.ndarray, row: np.ndarray, work: Workspace
) -> float:
    """In place (Gauss-Seidel), so that news travels more than one step in a sweep."""
    change = 0.0
    for state in range(len(problem.rewards)):
        fill_stage(problem, values, state, stage)
        value = minimax(stage, row, work)
        change = max(change, abs(value - values[state]))
        values[state] = value
    return change


@kernel
def _strategies(
    problem: Problem,
    values: np.ndarray,
    stage: np.ndarray,
    opposite: np.ndarray,
    row: np.ndarray,
    column: np.ndarray,
    work: Workspace,
) -> float:
    """Both players' play at `values`. Gives the most by which what they guarantee falls short of those."""
    shortfall = 0.0
    for state in range(len(row)):
        fill_stage(problem, values, state, stage)
        for action in range(stage.shape[0]):
            for reply in range(stage.shape[1]):
                opposite[reply, action] = -stage[action, reply]
        lower, upper = minimax(stage, row[state], work), -minimax(opposite, column[state], work)
        shortfall = max(shortfall, values[state] - lower, upper - values[state])
    return shortfall


def shapley_iteration(problem: Problem, values: Any = None, max_sweeps: int | None = None) -> Equilibrium:
    """Solve a game in which the column player pays `problem.rewards`, starting from `values` if given.

    With `max_sweeps` it may stop early; `error_bound` holds either way.
    """
    if max_sweeps is not None and (not isinstance(max_sweeps, int | np.integer) or max_sweeps < 0):
        raise InputError(f"max_sweeps should be a whole number of 0 or more, not {max_sweeps!r}")
    problem = problem.checked()
    values = problem.padded(values)
    states, rows, columns = problem.rewards.shape
    stage, work = np.empty((rows, columns)), workspace(rows, columns)
    row, column = np.empty((states, rows)), np.empty((states, columns))
    sweeps = converge(lambda: _sweep(problem, values, stage, row[0], work), problem, max_sweeps)
    shortfall = _strategies(problem, values, stage, np.empty((columns, rows)), row, column, work)
    return Equilibrium(values[:-1], row, column, shortfall / (1 - problem.gamma), sweeps)
