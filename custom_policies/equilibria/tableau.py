"""The simplex tableau that the compiled solvers share, and the scratch space that it lives in.

Each row says: basic variable = constant + Σ entry × non-basic variable. Column 0 holds the constants.
"""

from typing import NamedTuple

import numpy as np

from soccer_zoo.core.compiling import inlined, kernel

COST = CONSTANT = 0  # a row, and a column
NONE = -1
# A dense tableau larger than this is slower than HiGHS.
MAX_CORRELATED_ENTRIES = 2**20
PIVOTS_PER_LINE = 10
GOLDEN_RATIO = (5**0.5 - 1) / 2


class Tolerance(NamedTuple):
    """Near-ties of about its own size can upset a tolerance, so the solvers have several to try."""

    value: float  # how far below 0 a variable may end, and the smallest pivot
    cost: float  # how much of the objective a larger, safer pivot may cost


class Workspace(NamedTuple):
    numbers: np.ndarray
    labels: np.ndarray
    spare: np.ndarray  # room for a strategy of either player, or a joint one


@inlined
def correlated_shape(rows: int, columns: int) -> tuple[int, int]:
    return rows * (rows - 1) + columns * (columns - 1) + 3, rows * columns + 2


def workspace(rows: int, columns: int) -> Workspace:
    """Scratch space for any of the compiled solvers, on games of this shape or its transpose.

    It keeps nothing from one call to the next. Each thread needs its own.
    """
    height, width = correlated_shape.__wrapped__(rows, columns)  # type: ignore[attr-defined]
    if height * width > MAX_CORRELATED_ENTRIES:
        height = width = 0
    return Workspace(
        np.empty(max(height * width, 2 * (rows + 2) * (columns + 2))),
        np.empty(max(height + width, 2 * (rows + columns + 2)), np.int64),
        np.empty(rows * columns),
    )


@inlined
def jitter(index: int) -> float:
    """A fixed number in (0, 1) with no simple relation to those of other indices, to part ties."""
    turns = (index + 2) * (index + 2) * GOLDEN_RATIO
    return turns - int(turns)


@inlined
def pivot(tableau: np.ndarray, row: int, column: int) -> None:
    """Exchange the basic variable of `row` with the non-basic one of `column`."""
    source = tableau[row]
    factor = -1.0 / source[column]
    source[column] = -1.0
    for entry in range(len(source)):
        source[entry] *= factor
    for other in range(len(tableau)):
        target = tableau[other]
        weight = target[column]
        if other != row and weight != 0.0:
            target[column] = 0.0
            for entry in range(len(target)):
                target[entry] += weight * source[entry]


@inlined
def _entering(tableau: np.ndarray, row: int, tolerance: Tolerance) -> int:
    """Harris's ratio test: the largest pivot among those that keep the costs at 0 or more."""
    longest = np.inf
    for column in range(1, tableau.shape[1]):
        if tableau[row, column] > tolerance.value:
            longest = min(longest, (max(tableau[COST, column], 0.0) + tolerance.cost) / tableau[row, column])
    chosen, largest = NONE, tolerance.value
    for column in range(1, tableau.shape[1]):
        if tableau[row, column] > largest and tableau[COST, column] <= longest * tableau[row, column]:
            chosen, largest = column, tableau[row, column]
    return chosen


@inlined
def start_labels(tableau: np.ndarray, labels: np.ndarray) -> None:
    """`labels` name the variable of each column, then of each row; each by the place where it starts."""
    for place in range(tableau.shape[0] + tableau.shape[1]):
        labels[place] = place


@inlined
def exchange(tableau: np.ndarray, labels: np.ndarray, row: int, column: int) -> None:
    pivot(tableau, row, column)
    place = tableau.shape[1] + row
    labels[place], labels[column] = labels[column], labels[place]


@inlined
def read_variables(tableau: np.ndarray, labels: np.ndarray, first_label: int, values: np.ndarray) -> None:
    """The present values of consecutively labelled variables."""
    for variable in range(len(values)):
        values[variable] = 0.0
    for row in range(len(tableau)):
        variable = labels[tableau.shape[1] + row] - first_label
        if 0 <= variable < len(values):
            values[variable] = tableau[row, CONSTANT]


@kernel
def dual_simplex(tableau: np.ndarray, labels: np.ndarray, tolerance: Tolerance) -> bool:
    """Minimise the cost row, whose entries start at 0 or more. False if it got stuck."""
    for _ in range(PIVOTS_PER_LINE * (tableau.shape[0] + tableau.shape[1])):
        row, lowest = NONE, -tolerance.value
        for candidate in range(1, len(tableau)):
            if tableau[candidate, CONSTANT] < lowest:
                row, lowest = candidate, tableau[candidate, CONSTANT]
        if row == NONE:
            return True
        column = _entering(tableau, row, tolerance)
        if column == NONE:
            return False
        tableau[COST, column] = max(tableau[COST, column], 0.0)
        exchange(tableau, labels, row, column)
    return False
