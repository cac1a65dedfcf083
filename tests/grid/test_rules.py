"""Each rule of grid soccer, from set positions. A state is (row, column) of each player, then the carrier."""

from collections import Counter

import numpy as np
import pettingzoo
import pytest

import soccer_zoo
from soccer_zoo import InputError

NONE, FRONT, BACK, LEFT, RIGHT = range(5)
TRIES = 20_000
both_rules = pytest.mark.parametrize("name", ["discrete_soccer", "littman_soccer"])


def outcomes(name, state, actions, **arguments):
    """How often each next state, or "blue" or "red" for a goal, follows."""
    batch = soccer_zoo.make_batch(name, num_envs=TRIES, **arguments)
    batch.reset(seed=0, options={"state": state})
    step = batch.step(np.tile(actions, (TRIES, 1)))
    results = [
        {1: "blue", -1: "red", 0: "draw"}[reward] if ended else tuple(following)
        for following, reward, ended in zip(
            batch.state().tolist(), step.rewards[:, 0], step.terminated, strict=True
        )
    ]
    return {result: count / TRIES for result, count in Counter(results).items()}


def about(expected):
    return pytest.approx(expected, abs=0.012)


def kickoffs(name, **arguments):
    batch = soccer_zoo.make_batch(name, num_envs=TRIES, **arguments)
    batch.reset(seed=0)
    states = batch.state()
    assert (states[:, :-1] == states[0, :-1]).all()
    return states[0, :-1].reshape(-1, 2).tolist(), np.bincount(states[:, -1]) / TRIES


@both_rules
@pytest.mark.parametrize(
    ("action", "blue", "red"),
    [
        (NONE, (1, 1), (2, 3)),
        (FRONT, (1, 2), (2, 2)),
        (BACK, (1, 0), (2, 4)),
        (LEFT, (0, 1), (1, 3)),
        (RIGHT, (2, 1), (3, 3)),
    ],
)
def test_moves(name, action, blue, red):
    assert outcomes(name, [1, 1, 2, 3, 0], [action, action]) == {(*blue, *red, 0): 1}


@both_rules
def test_a_move_off_the_pitch_is_a_stay_and_never_an_own_goal(name):
    assert outcomes(name, [0, 0, 3, 4, 0], [LEFT, RIGHT]) == {(0, 0, 3, 4, 0): 1}
    assert outcomes(name, [1, 0, 1, 4, 0], [BACK, BACK]) == {(1, 0, 1, 4, 0): 1}


@both_rules
@pytest.mark.parametrize(
    ("height", "goal_height", "mouth"),
    [(4, None, [1, 2]), (5, None, [1, 2]), (2, None, [1]), (5, 3, [1, 2, 3])],
)
def test_only_the_carrier_scores_and_only_in_the_mouth(name, height, goal_height, mouth):
    pitch = {"height": height, "goal_height": goal_height}
    for row in range(height):
        for carrier, team in enumerate(["blue", "red"]):
            state = (row, 4, row, 0, carrier)
            assert outcomes(name, state, [FRONT, FRONT], **pitch) == {team if row in mouth else state: 1}


def test_a_goal_pays_whole_teams_and_is_a_goal_on_the_last_step():
    env = pettingzoo.make("parallel", "soccer_zoo/discrete_soccer-v0", blue_players=2, max_cycles=1)
    for action, prize in [(FRONT, 1), (NONE, 0)]:
        env.reset(options={"state": [1, 4, 0, 0, 1, 3, 0], "other": "ignored"})
        _, rewards, terminations, truncations, _ = env.step(
            {"blue_0": action, "blue_1": RIGHT, "red_0": NONE}
        )
        assert rewards == {"blue_0": prize, "blue_1": prize, "red_0": -prize}
        assert (set(terminations.values()), set(truncations.values())) == ({prize == 1}, {prize == 0})
        assert env.agents == []


def test_discrete_kickoff():
    squares, carriers = kickoffs("discrete_soccer", blue_players=3, red_players=3)
    assert squares == [[2, 0], [0, 0], [3, 0], [2, 4], [0, 4], [3, 4]]
    assert carriers == about([1 / 6] * 6)


def test_a_goal_comes_before_any_tackle():
    assert outcomes("discrete_soccer", [1, 4, 1, 3, 0], [FRONT, BACK]) == {"blue": 1}


def test_a_contested_cell_goes_to_one_player_with_the_ball():
    result = outcomes("discrete_soccer", [1, 1, 1, 3, 0], [FRONT, FRONT])
    assert result == about({(1, 2, 1, 3, 0): 0.5, (1, 1, 1, 2, 1): 0.5})


def test_a_contest_between_others_leaves_the_ball_alone():
    result = outcomes(
        "discrete_soccer", [1, 1, 0, 2, 3, 0, 1, 3, 2], [FRONT, RIGHT, NONE, FRONT], blue_players=3
    )
    thirds = [(1, 2, 0, 2, 3, 0, 1, 3, 2), (1, 1, 1, 2, 3, 0, 1, 3, 2), (1, 1, 0, 2, 3, 0, 1, 2, 2)]
    assert result == about(dict.fromkeys(thirds, 1 / 3))


@pytest.mark.parametrize("carrier", [0, 1])
@pytest.mark.parametrize("stays_by", [NONE, LEFT])
def test_moving_into_a_player_who_stays_wins_the_ball_seven_times_in_ten(carrier, stays_by):
    result = outcomes("discrete_soccer", [0, 1, 0, 2, carrier], [FRONT, stays_by])
    assert result == about({(0, 1, 0, 2, 0): 0.7, (0, 1, 0, 2, 1): 0.3})


def test_two_tacklers_share_the_seven_in_ten():
    result = outcomes("discrete_soccer", [1, 1, 0, 2, 1, 2, 2], [FRONT, RIGHT, NONE], blue_players=2)
    assert result == about(
        {(1, 1, 0, 2, 1, 2, carrier): share for carrier, share in enumerate([0.35, 0.35, 0.3])}
    )


def test_players_who_swap_cells_pass_each_other():
    assert outcomes("discrete_soccer", [1, 1, 1, 2, 0], [FRONT, FRONT]) == {(1, 2, 1, 1, 0): 1}


def test_a_bounced_player_blocks_its_followers_without_a_change_of_possession():
    state = (1, 0, 1, 1, 1, 2, 1, 3, 0)
    assert outcomes("discrete_soccer", state, [FRONT, FRONT, FRONT, NONE], blue_players=3) == {state: 1}


def test_crowded_players_never_share_a_cell_or_jump():
    batch = soccer_zoo.make_batch("discrete_soccer", 300, blue_players=8, red_players=8, observation="map")
    batch.reset(seed=0)
    for actions in np.random.default_rng(0).integers(5, size=(60, 300, 16)):
        before = batch.state()[:, :-1].reshape(300, 16, 2)
        restarted = batch.step(actions).terminated
        after = batch.state()[:, :-1].reshape(300, 16, 2)
        assert (np.diff(np.sort(after @ [5, 1], axis=1), axis=1) > 0).all()
        assert np.abs(after - before)[~restarted].sum(axis=2).max() <= 1


def test_littman_kickoff():
    squares, carriers = kickoffs("littman_soccer")
    assert (squares, carriers) == ([[2, 1], [1, 3]], about([0.5, 0.5]))
    with pytest.raises(InputError, match="both players would start"):
        soccer_zoo.make_game("littman_soccer", height=3, width=3)


@pytest.mark.parametrize("carrier", [0, 1])
def test_littman_the_player_bumped_into_ends_with_the_ball(carrier):
    assert outcomes("littman_soccer", [1, 1, 1, 2, carrier], [FRONT, NONE]) == {(1, 1, 1, 2, 1): 1}


def test_littman_a_fair_coin_orders_the_moves():
    result = outcomes("littman_soccer", [1, 1, 1, 2, 0], [FRONT, LEFT])
    assert result == about({(1, 1, 0, 2, 1): 0.5, (1, 2, 0, 2, 0): 0.5})


def test_littman_draws_end_the_match_unpaid():
    result = outcomes("littman_soccer", [0, 0, 3, 3, 0], [NONE, NONE], draw_probability=0.1)
    assert result == about({"draw": 0.1, (0, 0, 3, 3, 0): 0.9})


@pytest.mark.parametrize("observation", ["index", "map", "vector"])
def test_red_sees_the_mirrored_match_as_blue_sees_this_one(observation):
    env = soccer_zoo.discrete_soccer_v0.parallel_env(blue_players=2, red_players=2, observation=observation)
    seen, _ = env.reset(options={"state": [0, 1, 2, 2, 3, 0, 1, 4, 1]})
    mirrored, _ = env.reset(options={"state": [3, 4, 1, 0, 0, 3, 2, 2, 3]})
    for own, twin in [("blue_0", "red_0"), ("blue_1", "red_1"), ("red_0", "blue_0"), ("red_1", "blue_1")]:
        np.testing.assert_array_equal(seen[own], mirrored[twin])


def test_observations_by_hand():
    def seen(observation):
        env = soccer_zoo.discrete_soccer_v0.parallel_env(
            height=2, width=3, red_players=2, observation=observation
        )
        return env.reset(options={"state": [0, 0, 1, 1, 0, 2, 1]})[0]["red_1"]

    # red_1 sees itself at (0, 0), its team-mate with the ball at (1, 1), and blue at (0, 2).
    assert type(seen("index")) is np.int64
    assert seen("index") == ((0 * 6 + 4) * 6 + 2) * 3 + 1
    assert seen("vector").tolist() == [-1, -1, -1, 1, 0, 1, -1, 1, -1]
    ball, own, other, itself = (np.argwhere(plane).tolist() for plane in seen("map"))
    assert (ball, own, other, itself) == ([[1, 1]], [[0, 0], [1, 1]], [[0, 2]], [[0, 0]])


def test_encode_and_decode_are_inverse():
    env = soccer_zoo.discrete_soccer_v0.env(height=2, width=4, red_players=2)
    for state in env.game.all_states()[::37]:
        for agent in env.possible_agents:
            np.testing.assert_array_equal(env.decode(env.encode(state, agent), agent), state)


@pytest.mark.parametrize(
    ("game", "actions", "paid"),
    [
        ("matching_pennies", (0, 0), [1, -1]),
        ("rock_paper_scissors", (0, 1), [-1, 1]),
        ("prisoners_dilemma", (0, 1), [0, 7]),
        ("prisoners_dilemma", (0, 0), [5, 5]),
        ("chicken", (1, 0), [7, 2]),
        ([[1, 2, 3]], (0, 2), [3, -3]),
        ([[(1, 2), (3, 4)]], (0, 1), [3, 4]),
    ],
)
def test_matrix_payoffs(game, actions, paid):
    batch = soccer_zoo.make_batch("matrix_game", game=game)
    batch.reset()
    assert batch.step([actions]).rewards.tolist() == [paid]


@pytest.mark.parametrize("game", ["pennies", [[1, 2], [3]], [], [[float("nan")]], [1, 2]])
def test_bad_payoffs_are_refused(game):
    with pytest.raises(InputError, match="game"):
        soccer_zoo.make_game("matrix_game", game=game)
