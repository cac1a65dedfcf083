"""The decision process that one player faces once the other's play is fixed."""

from typing import Any

import numpy as np

from custom_policies.planning.sweeps import TOLERANCE, Problem, action_values, converge, fill_stage
from soccer_zoo.core.compiling import kernel
from soccer_zoo.core.errors import InputError

# Actions whose values are closer than this share of the largest value are equally good.
TIE = 10 * TOLERANCE


@kernel
def _evaluation_sweep(problem: Problem, values: np.ndarray, joint: np.ndarray, stage: np.ndarray) -> float:
    change = 0.0
    for state in range(len(joint)):
        fill_stage(problem, values, state, stage)
        value = 0.0
        for cell in range(stage.size):
            value += joint[state].flat[cell] * stage.flat[cell]
        change = max(change, abs(value - values[state]))
        values[state] = value
    return change


@kernel
def _optimising_sweep(
    problem: Problem, values: np.ndarray, other: np.ndarray, stage: np.ndarray, own_stage: np.ndarray
) -> float:
    """`own_stage` is a view of `stage` whose rows are the responder's actions."""
    change = 0.0
    for state in range(len(other)):
        fill_stage(problem, values, state, stage)
        value = 0.0
        for signal in range(other.shape[1]):
            best = -np.inf
            for action in range(own_stage.shape[0]):
                earned = 0.0
                for reply in range(own_stage.shape[1]):
                    earned += other[state, signal, reply] * own_stage[action, reply]
                best = max(best, earned)
            value += best
        change = max(change, abs(value - values[state]))
        values[state] = value
    return change


def _distributions(given: Any, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = np.ascontiguousarray(given, np.float64)
    if array.shape != shape:
        raise InputError(f"{name} should have shape {shape}, not {array.shape}")
    if array.min() < 0 or not np.abs(array.reshape(len(array), -1).sum(axis=1) - 1).max() < 1e-9:
        raise InputError(f"{name} should hold probabilities that sum to 1 in each state")
    return array


def _replies(problem: Problem, seat: int) -> int:
    if seat not in (0, 1):
        raise InputError(f"seat should be 0 for the row player or 1 for the column player, not {seat!r}")
    return problem.rewards.shape[2 - seat]


def policy_evaluation(problem: Problem, joint: Any, values: Any = None) -> np.ndarray:
    """Each state's value when joint actions follow the (states, rows, columns) probabilities `joint`."""
    problem = problem.checked()
    joint, values = _distributions(joint, "joint", problem.rewards.shape), problem.padded(values)
    stage = np.empty(joint.shape[1:])
    converge(lambda: _evaluation_sweep(problem, values, joint, stage), problem)
    return values[:-1]


def value_iteration(problem: Problem, seat: int, other: Any, values: Any = None) -> np.ndarray:
    """The most that `seat` can earn from each state against the probabilities `other`.

    Those are (states, replies) or, where `seat` hears a signal before it acts, the joint probabilities
    (states, signals, replies).
    """
    problem = problem.checked()
    values, states = problem.padded(values), len(problem.rewards)
    signals = np.shape(other)[1:-1][:1]
    other = _distributions(other, "other", (states, *signals, _replies(problem, seat)))
    other = other.reshape(states, -1, other.shape[-1])
    stage = np.empty(problem.rewards.shape[1:])
    converge(lambda: _optimising_sweep(problem, values, other, stage, stage.T if seat else stage), problem)
    return values[:-1]


def greedy(problem: Problem, seat: int, other: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(states, actions) probabilities that share the best replies to `other` evenly."""
    earned = np.einsum("soa,so->sa" if seat else "sao,so->sa", action_values(problem, values), other)
    best = earned >= earned.max(axis=1, keepdims=True) - TIE * np.abs(earned).max(axis=1, keepdims=True)
    return best / best.sum(axis=1, keepdims=True)


def independent(row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """The joint probabilities of two players who draw their actions separately."""
    return row[:, :, None] * column[:, None, :]


def policy_iteration(problem: Problem, seat: int, other: Any) -> tuple[np.ndarray, np.ndarray]:
    """Howard's (1960) method against (states, replies) probabilities: the values, and the best response."""
    problem = problem.checked()
    other = _distributions(other, "other", (len(problem.rewards), _replies(problem, seat)))
    noise = TIE * np.abs(problem.rewards).max()
    values, gain = np.zeros(len(other)), np.inf
    earlier = np.full(len(other), -np.inf)
    while gain > noise:
        own = greedy(problem, seat, other, values)
        values = policy_evaluation(problem, independent(*((other, own) if seat else (own, other))), values)
        gain, earlier = (values - earlier).max(), values
    return values, own
