"""A two-player model as plain arrays, and the sweeps over it that every planner is made of."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from soccer_zoo.core.compiling import inlined, kernel
from soccer_zoo.core.errors import InputError
from soccer_zoo.core.model import Model

# The error allowed in a value, as a share of the largest reward.
TOLERANCE = 1e-10


class Problem(NamedTuple):
    """One player's rewards and the transitions, exact or estimated, in compressed sparse rows.

    Row `(state * rows + row action) * columns + column action` has the entries from `starts[row]` to
    `starts[row + 1]`. What its probabilities lack of 1, or give to the target `states`, ends the match.
    """

    rewards: np.ndarray  # (states, rows, columns), expected
    starts: np.ndarray
    targets: np.ndarray
    probabilities: np.ndarray
    gamma: float

    @classmethod
    def of(cls, model: Model, seat: int, gamma: float) -> "Problem":
        starts, targets, probabilities, _ = model.outcomes
        return cls(model.rewards[seat], starts, targets, probabilities, gamma)

    def checked(self) -> "Problem":
        """With the types and ranges that the kernels rely on."""
        rewards = np.ascontiguousarray(self.rewards, np.float64)
        probabilities = np.ascontiguousarray(self.probabilities, np.float64).ravel()
        starts, targets = (np.ascontiguousarray(each, np.int32).ravel() for each in self[1:3])
        if rewards.ndim != 3 or rewards.size == 0 or not np.isfinite(rewards).all():
            raise InputError(f"rewards should be finite, of shape (states, rows, columns): {rewards.shape}")
        if len(starts) != rewards.size + 1 or starts[0] != 0 or (starts[1:] < starts[:-1]).any():
            raise InputError(f"starts should be {rewards.size + 1:,} numbers that rise from 0")
        if not starts[-1] == len(targets) == len(probabilities):
            raise InputError(f"targets and probabilities should each have {starts[-1]:,} entries")
        if targets.min(initial=0) < 0 or targets.max(initial=0) > len(rewards):
            raise InputError(f"targets should be from 0 to {len(rewards):,}")
        totals = np.diff(np.append(0.0, probabilities.cumsum())[starts])
        if not (probabilities >= 0).all() or totals.max() > 1 + 1e-6:
            raise InputError("probabilities should be 0 or more, and sum to at most 1 in each row")
        return Problem(rewards, starts, targets, probabilities, checked_gamma(self.gamma))

    def padded(self, values: Any) -> np.ndarray:
        """A copy of `values`, by default zeros, with a last 0 for the ended match."""
        count = len(self.rewards)
        if values is not None and (np.shape(values) != (count,) or not np.isfinite(values).all()):
            raise InputError(f"values should be {count:,} finite numbers, one for each state")
        return np.zeros(count + 1) if values is None else np.append(np.asarray(values, np.float64), 0.0)


def checked_gamma(gamma: Any) -> float:
    if isinstance(gamma, bool) or not isinstance(gamma, Real) or not 0 <= float(gamma) < 1:
        raise InputError(f"gamma should be at least 0 and less than 1, not {gamma!r}")
    return float(gamma)


@inlined
def fill_stage(problem: Problem, values: np.ndarray, state: int, stage: np.ndarray) -> None:
    """The value of each joint action in one state."""
    rewards, starts = problem.rewards[state], problem.starts[state * stage.size :]
    for joint in range(stage.size):
        future = 0.0
        # Unsigned, to spare each look-up the test for a negative index.
        for entry in range(np.uint32(starts[joint]), np.uint32(starts[joint + 1])):
            future += problem.probabilities[entry] * values[np.uint32(problem.targets[entry])]
        stage.flat[joint] = rewards.flat[joint] + problem.gamma * future


@kernel
def _fill_stages(problem: Problem, values: np.ndarray, stages: np.ndarray) -> None:
    for state in range(len(stages)):
        fill_stage(problem, values, state, stages[state])


def action_values(problem: Problem, values: Any) -> np.ndarray:
    """Q(state, row action, column action), given the values of the next states."""
    problem = problem.checked()
    stages = np.empty_like(problem.rewards)
    _fill_stages(problem, problem.padded(values), stages)
    return stages


def converge(sweep: Callable[[], float], problem: Problem, max_sweeps: int | None = None) -> int:
    """Repeat `sweep`, a γ-contraction that returns its largest change, and count the sweeps."""
    gamma = problem.gamma
    enough = TOLERANCE * (1 - gamma) * max(problem.rewards.max(), -problem.rewards.min(), TOLERANCE)
    sweeps, change = 0, math.inf
    while change > enough and sweeps != max_sweeps:
        # Each change is at most γ times the last. One that seems larger is rounding, which never ends.
        change = min(sweep(), gamma * change if sweeps else math.inf)
        sweeps += 1
    return sweeps
