import numpy as np
import pytest
from scipy.optimize import linprog

from custom_policies.planning import (
    Problem,
    action_values,
    policy_evaluation,
    policy_iteration,
    shapley_iteration,
    value_iteration,
)
from soccer_zoo import InputError

STATES, ROWS, COLUMNS, SLOTS, GAMMA = 12, 3, 4, 3, 0.9


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def problem(rng):
    """As a learner would estimate it: a few slots of counts for each joint action, some of them unused."""
    shape = STATES, ROWS, COLUMNS, SLOTS
    counts = rng.integers(0, 4, shape)
    visits = counts.sum(axis=3, keepdims=True) + rng.integers(0, 2, (*shape[:3], 1))
    starts = np.arange(0, counts.size + 1, SLOTS)
    return Problem(
        rng.normal(size=shape[:3]), starts, rng.integers(0, STATES, shape), counts / visits.clip(1), GAMMA
    )


def dense(problem):
    return (np.eye(STATES)[problem.targets] * problem.probabilities[..., None]).sum(axis=3)


def best_values(problem, seat, other):
    """The linear program of a Markov decision process."""
    others_axis = "c" if seat == 0 else "r"
    own_axis = "r" if seat == 0 else "c"
    rewards = np.einsum(f"src,s{others_axis}->s{own_axis}", problem.rewards, other)
    moves = np.einsum(f"srct,s{others_axis}->s{own_axis}t", dense(problem), other)
    upper = (GAMMA * moves - np.eye(STATES)[:, None]).reshape(-1, STATES)
    return linprog(np.ones(STATES), upper, -rewards.ravel(), bounds=(None, None)).x


def test_evaluation_solves_the_linear_system(problem, rng):
    joint = rng.dirichlet(np.ones(ROWS * COLUMNS), STATES).reshape(STATES, ROWS, COLUMNS)
    moves = np.einsum("src,srct->st", joint, dense(problem))
    expected = np.linalg.solve(np.eye(STATES) - GAMMA * moves, (joint * problem.rewards).sum(axis=(1, 2)))
    assert policy_evaluation(problem, joint) == pytest.approx(expected, abs=1e-8)
    assert action_values(problem, expected) == pytest.approx(
        problem.rewards + GAMMA * dense(problem) @ expected
    )


@pytest.mark.parametrize("seat", [0, 1])
def test_value_and_policy_iteration_agree_with_the_linear_program(problem, rng, seat):
    other = rng.dirichlet(np.ones(ROWS if seat else COLUMNS), STATES)
    expected = best_values(problem, seat, other)
    assert value_iteration(problem, seat, other) == pytest.approx(expected, abs=1e-7)
    values, strategy = policy_iteration(problem, seat, other)
    assert values == pytest.approx(expected, abs=1e-7)
    assert strategy.shape == (STATES, COLUMNS if seat else ROWS)


def test_shapleys_strategies_hold_each_other_to_the_values(problem):
    found = shapley_iteration(problem)
    assert best_values(problem, 0, found.column) == pytest.approx(found.values, abs=1e-7)
    opposite = problem._replace(rewards=-problem.rewards)
    assert best_values(opposite, 1, found.row) == pytest.approx(-found.values, abs=1e-7)


@pytest.mark.parametrize("sweeps", [0, 1, 5, 20])
def test_the_error_bound_holds_after_any_number_of_sweeps(problem, sweeps):
    early = shapley_iteration(problem, max_sweeps=sweeps)
    assert early.sweeps == sweeps
    assert np.abs(early.values - shapley_iteration(problem).values).max() <= early.error_bound


def test_a_warm_start_goes_on_where_the_last_call_stopped(problem):
    start = shapley_iteration(problem, max_sweeps=3).values
    kept = start.copy()
    assert np.array_equal(
        shapley_iteration(problem, start, 4).values, shapley_iteration(problem, None, 7).values
    )
    assert np.array_equal(start, kept)


def test_a_model_with_no_rewards_forgets_its_warm_start():
    nothing = Problem(np.zeros((1, 1, 1)), [0, 1], [0], [1.0], GAMMA)
    assert shapley_iteration(nothing, [5.0]).values == pytest.approx([0], abs=1e-12)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"targets": [2]}, "targets should be from 0 to 1"),
        ({"targets": [-1]}, "targets should be from 0 to 1"),
        ({"starts": [0, 2]}, "2 entries"),
        ({"starts": [0]}, "starts should be"),
        ({"probabilities": [np.nan]}, "probabilities should be"),
        ({"probabilities": [2.0]}, "at most 1"),
        ({"rewards": [[[np.inf]]]}, "finite"),
    ],
)
def test_bad_arrays_never_reach_the_kernels(change, cause):
    with pytest.raises(InputError, match=cause):
        shapley_iteration(Problem(np.ones((1, 1, 1)), [0, 1], [0], [1.0], GAMMA)._replace(**change))
