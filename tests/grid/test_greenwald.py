from collections import Counter

import numpy as np
import pytest

from custom_policies.planning import outcome_probabilities
from soccer_zoo import InputError, greenwald_soccer_v0, make_batch
from soccer_zoo.grid.pitch import BACK, FRONT, LEFT, NONE, RIGHT

BLUE, RED = 0, 1


def outcomes(state, actions):
    """The share of each result: blue's reward where the match ends, and otherwise the next state."""
    batch = make_batch("greenwald_soccer", 2000)
    batch.reset(0, {"state": state})
    step = batch.step(np.tile(actions, (2000, 1)))
    assert not step.rewards.sum(axis=1).any()
    assert np.array_equal(step.terminated, step.rewards[:, BLUE] != 0)
    results = [
        reward or tuple(after)
        for reward, after in zip(step.rewards[:, BLUE], batch.states.tolist(), strict=True)
    ]
    return pytest.approx({result: count / 2000 for result, count in Counter(results).items()}, abs=0.05)


def test_blue_always_kicks_off_with_the_ball():
    batch = make_batch("greenwald_soccer", 50)
    batch.reset(0)
    assert (batch.states == [0, 1, 0, 2, BLUE]).all()


@pytest.mark.parametrize(
    ("state", "actions", "expected"),
    [
        pytest.param([1, 2, 0, 1, BLUE], [FRONT, NONE], {100: 1}, id="blue scores"),
        pytest.param([1, 2, 0, 1, RED], [NONE, FRONT], {-100: 1}, id="red scores"),
        pytest.param([0, 1, 0, 2, BLUE], [BACK, NONE], {-100: 1}, id="blue's own goal"),
        pytest.param([0, 1, 0, 2, RED], [NONE, BACK], {100: 1}, id="red's own goal"),
        pytest.param([0, 2, 0, 3, BLUE], [FRONT, NONE], {100: 1}, id="the ball is lost into the goal"),
        pytest.param([0, 2, 0, 3, BLUE], [FRONT, RIGHT], {100: 1}, id="a goal counts before the next move"),
        pytest.param([1, 2, 0, 1, RED], [FRONT, NONE], {(1, 3, 0, 1, RED): 1}, id="no goal without the ball"),
        pytest.param(
            [0, 1, 0, 2, BLUE], [LEFT, RIGHT], {(0, 1, 1, 2, BLUE): 1}, id="off the pitch is a stay"
        ),
        pytest.param([0, 1, 0, 2, BLUE], [FRONT, NONE], {(0, 1, 0, 2, RED): 1}, id="a bump loses the ball"),
        pytest.param([0, 1, 0, 2, BLUE], [NONE, FRONT], {(0, 1, 0, 2, BLUE): 1}, id="a bump wins nothing"),
        pytest.param(
            [0, 1, 0, 2, BLUE],
            [FRONT, RIGHT],
            {(0, 1, 1, 2, RED): 0.5, (0, 2, 1, 2, BLUE): 0.5},
            id="a fair coin orders the moves",
        ),
    ],
)
def test_the_rules(state, actions, expected):
    assert expected == outcomes(state, actions)


def test_no_match_starts_with_the_ball_in_a_goal():
    env = greenwald_soccer_v0.parallel_env()
    assert env.game.state_count() == len(env.game.all_states()) == 56
    with pytest.raises(InputError, match="already in a goal"):
        env.reset(options={"state": [0, 0, 1, 1, BLUE]})


def test_the_scripted_player_beats_random_in_either_colour():
    assert outcome_probabilities("greenwald_soccer", ["scripted", "random"]).win > 0.8
    assert outcome_probabilities("greenwald_soccer", ["random", "scripted"]).loss > 0.8
