import numpy as np
import pytest

import soccer_zoo
from soccer_zoo import InputError, continuous_soccer_v0

NONE, FRONT, BACK, LEFT, RIGHT = range(5)


def started(*vectors, **arguments):
    """An env whose players, ball and ball velocity are these complex numbers."""
    env = continuous_soccer_v0.parallel_env(**arguments)
    return env, env.reset(options={"state": np.array(vectors, complex).view(float)})[0]


def step(env, *actions):
    return env.step(dict(zip(env.agents, actions, strict=True)))


def vectors(env):
    return env.state().view(complex)


@pytest.mark.parametrize(("action", "move"), [(NONE, 0), (FRONT, 1), (BACK, -1), (LEFT, -1j), (RIGHT, 1j)])
def test_actions_are_in_the_players_own_frame(action, move):
    expected = [-1 + 0.07 * move, 1 - 0.07 * np.conj(move)]
    env, _ = started(-1, 1, 0, 0)
    step(env, action, action)
    assert vectors(env)[:2] == pytest.approx(expected)
    env, _ = started(-1, 1, 0, 0, actions="continuous")
    step(env, *[np.float32([move.real, move.imag])] * 2)
    assert vectors(env)[:2] == pytest.approx(expected)


def test_a_diagonal_run_is_no_faster_and_a_short_one_is_slower():
    env, _ = started(-1, 1, 0, 0, actions="continuous")
    step(env, np.float32([1, 1]), np.float32([0.5, 0]))
    assert abs(vectors(env)[:2] - [-1, 1]) == pytest.approx([0.07, 0.035])


def test_a_kick_has_twice_the_players_speed_and_friction_slows_it():
    env, _ = started(-0.28, 1 + 1j, 0, 0)
    step(env, FRONT, NONE)
    assert vectors(env)[2] == pytest.approx(0.14)
    step(env, NONE, NONE)
    assert vectors(env)[2] == pytest.approx(0.14 + 0.14 * 0.94)


def test_the_ball_bounces_off_a_wall():
    env, _ = started(-1, 1, 1.35j, 0.05 + 0.1j)
    step(env, NONE, NONE)
    assert vectors(env)[2:] == pytest.approx([0.05 + 1.36j, 0.94 * (0.05 - 0.08j)], abs=1e-5)


def test_a_player_slides_along_a_wall():
    env, _ = started(-1 + 1.36j, 1, 0, 0, actions="continuous")
    step(env, np.float32([0.6, 0.8]), np.float32([0, 0]))
    assert vectors(env)[0] == pytest.approx(-1 + 0.6 * 0.07 + 1.36j, abs=1e-5)


@pytest.mark.parametrize("side", [1, -1])
def test_a_goal_on_the_last_step_is_a_goal(side):
    env, _ = started(-1, 1, 2.45 * side, 0.1 * side, max_cycles=1)
    seen, rewards, terminated, truncated, _ = step(env, NONE, NONE)
    assert rewards == {"blue_0": side, "red_0": -side}
    assert all(terminated.values()) and not any(truncated.values())
    assert env.state_space.contains(env.state())
    assert env.observation_space("red_0").contains(seen["red_0"])


def test_kick_off_is_legal_and_fair_at_every_team_size():
    for size in range(1, 12):
        batch = soccer_zoo.make_batch("continuous_soccer", 500, blue_players=size, red_players=size)
        batch.reset(seed=size)
        points = batch.state().view(complex)
        assert np.array_equal(points[:, :size], -points[:, size:-2].conj())
        assert not points[:, -2].real.any() and not points[:, -1].any()
        assert points[:, -2].imag.min() < -1.1 and points[:, -2].imag.max() > 1.1
        batch.game.checked_state(batch.states[0])


def test_vector_observations_by_hand():
    state = (-1 + 0.3j, -2 - 0.6j, 0.5 + 0.9j, 1.5j - 0.3j, 0.07 - 0.035j)
    _, seen = started(*state, blue_players=2, observation="full")
    assert seen["blue_1"] == pytest.approx([0.4, 0.6, 0.9, 0.2, 0.1, 0.2, 0.3, 0.5, 0.5, 0.5, -0.25])
    assert seen["red_0"] == pytest.approx([0.1, 0.1, 0.6, -0.3, 0.4, 0.3, -0.2, 0.5, -0.5, -0.5, -0.25])
    _, positions = started(*state, blue_players=2)
    assert np.array_equal(positions["red_0"], seen["red_0"][:-2])


def test_the_image_shows_the_pitch_from_the_observers_side():
    _, seen = started(-1 + 0.5j, -2 - 1j, 1.5, 0.5 - 0.5j, 0, blue_players=2, observation="image")

    def colour(agent, x, y):
        return seen[agent][int((y + 1.5) * 16), int((x + 2.5) * 16)].tolist()

    yellow, blue, red, white = [255, 220, 0], [40, 110, 255], [255, 50, 50], [255, 255, 255]
    assert [colour("blue_0", -1, 0.5), colour("blue_0", -2, -1), colour("blue_0", 1.5, 0)] == [
        yellow,
        blue,
        red,
    ]
    assert [colour("blue_1", -1, 0.5), colour("blue_1", -2, -1)] == [blue, yellow]
    assert [colour("red_0", -1.5, 0), colour("red_0", 1, 0.5), colour("red_0", -0.5, -0.5)] == [
        yellow,
        red,
        white,
    ]


def test_shaping_rewards_progress_and_sums_to_the_goal():
    env = continuous_soccer_v0.parallel_env(reward="shaped", observation="full")
    seen, _ = env.reset(seed=0)
    rng, earned = np.random.default_rng(0), []
    while env.agents:
        action = rng.choice(5, p=env.game.scripted_actions(0, seen["blue_0"][None])[0])
        seen, rewards, terminated, *_ = step(env, action, NONE)
        earned.append(rewards["blue_0"])
    assert terminated["blue_0"]
    assert earned[0] > 0 and earned[-1] > 0
    assert sum(earned) == pytest.approx(1)


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ((-1, -0.8, 0, 0), "blue_0 and red_0 overlap"),
        ((-1, 0.2, 0, 0), "red_0 and the ball overlap"),
        ((-2.3 + 1.3j, 1, 0, 0), "blue_0 overlaps a wall"),
        ((-1, 1, 2.45 + 0.7j, 0), "wall or post"),
        ((-1, 1, 2.5, 0), "already in a goal"),
        ((-1, 1, 0, 0.13 + 0.13j), "faster"),
        ((-1, 1, np.nan, 0), r"state\[4\]"),
    ],
)
def test_an_impossible_start_is_refused(state, cause):
    with pytest.raises(InputError, match=cause):
        started(*state)


@pytest.mark.parametrize("arguments", [{"blue_players": 12}, {"actions": "both"}, {"reward": "dense"}])
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        continuous_soccer_v0.parallel_env(**arguments)
