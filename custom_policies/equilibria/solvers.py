"""The stage solvers as Python functions, which check what they are given."""

from typing import Any, NamedTuple

import numpy as np

from custom_policies.equilibria.correlated import OBJECTIVES, correlated
from custom_policies.equilibria.minimax import minimax
from custom_policies.equilibria.nash import nash
from custom_policies.equilibria.tableau import workspace
from soccer_zoo.core.errors import InputError, canonical, unknown


class MatrixSolution(NamedTuple):
    value: float  # for the row player
    row: np.ndarray
    column: np.ndarray


class NashEquilibrium(NamedTuple):
    row: np.ndarray
    column: np.ndarray
    values: tuple[float, float]


class CorrelatedEquilibrium(NamedTuple):
    joint: np.ndarray  # (rows, columns)
    values: tuple[float, float]


def _checked(payoffs: Any, name: str) -> np.ndarray:
    try:
        matrix = np.array(payoffs, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} should be rows of numbers, all of one length") from None
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(f"{name} should have shape (rows, columns), not {matrix.shape}")
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(f"{name}[{row}, {column}] is {matrix[row, column]}, but should be finite")
    return matrix


def _checked_pair(first: Any, second: Any) -> np.ndarray:
    first, second = _checked(first, "first"), _checked(second, "second")
    if first.shape != second.shape:
        raise InputError(f"first has shape {first.shape} and second {second.shape}; both are (rows, columns)")
    return np.stack([first, second])


def _near_one(payoffs: np.ndarray) -> tuple[np.ndarray, int]:
    """Divided by a power of two, which is exact, so that no sum overflows; and that power's exponent."""
    exponent = int(np.frexp(np.abs(payoffs).max())[1])
    return np.ldexp(payoffs, -exponent), exponent


def _values(payoffs: np.ndarray, joint: np.ndarray) -> tuple[float, float]:
    return float((payoffs[0] * joint).sum()), float((payoffs[1] * joint).sum())


def solve_matrix_game(payoffs: Any) -> MatrixSolution:
    """The value and optimal strategies of a zero-sum game; `payoffs` are the row player's."""
    matrix, exponent = _near_one(_checked(payoffs, "payoffs"))
    rows, columns = matrix.shape
    row, column, work = np.empty(rows), np.empty(columns), workspace(rows, columns)
    value = minimax(matrix, row, work)
    minimax(np.ascontiguousarray(-matrix.T), column, work)
    return MatrixSolution(float(np.ldexp(value, exponent)), row, column)


def solve_nash(first: Any, second: Any) -> NashEquilibrium:
    """A Nash equilibrium: the pure one of highest total payoff, or a mixed one where none is pure."""
    payoffs = _checked_pair(first, second)
    _, rows, columns = payoffs.shape
    row, column = np.empty(rows), np.empty(columns)
    scaled, _ = _near_one(payoffs)
    nash(scaled[0], scaled[1], row, column, workspace(rows, columns))
    return NashEquilibrium(row, column, _values(payoffs, np.outer(row, column)))


def solve_correlated(first: Any, second: Any, objective: str = "utilitarian") -> CorrelatedEquilibrium:
    """The correlated equilibrium that maximises `objective`.

    That is the sum of the payoffs (utilitarian), the smaller one (egalitarian), the larger one
    (republican) or the first player's (libertarian).
    """
    if (name := canonical(str(objective))) not in OBJECTIVES:
        raise unknown("objective", objective, OBJECTIVES)
    payoffs = _checked_pair(first, second)
    _, rows, columns = payoffs.shape
    joint = np.empty((rows, columns))
    scaled, _ = _near_one(payoffs)
    correlated(scaled[0], scaled[1], OBJECTIVES.index(name), joint, workspace(rows, columns))
    return CorrelatedEquilibrium(joint, _values(payoffs, joint))
