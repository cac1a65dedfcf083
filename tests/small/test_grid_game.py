import numpy as np
import pytest

from custom_policies.planning import deviation_gains, evaluate
from soccer_zoo import InputError, grid_game_v0, make_batch, make_game
from soccer_zoo.core.viewer import Overlay, Scene, painter_for
from soccer_zoo.small.grid_game import DOWN, LEFT, RIGHT, UP


@pytest.mark.parametrize(
    ("layout", "state", "actions", "after", "rewards", "ended"),
    [
        pytest.param(1, None, [UP, LEFT], [1, 0, 2, 1], [0, 0], False, id="from the bottom corners"),
        pytest.param(1, None, [DOWN, RIGHT], [2, 0, 2, 2], [0, 0], False, id="off the board is a stay"),
        pytest.param(1, None, [RIGHT, LEFT], [2, 0, 2, 2], [-1, -1], False, id="both bounce"),
        pytest.param(1, [2, 0, 2, 1], [RIGHT, DOWN], [2, 0, 2, 1], [-1, -1], False, id="into one who stays"),
        pytest.param(1, [2, 0, 2, 1], [RIGHT, LEFT], [2, 1, 2, 0], [0, 0], False, id="they pass"),
        pytest.param(1, [1, 2, 1, 1], [UP, DOWN], [0, 2, 2, 1], [100, 0], True, id="the first arrives"),
        pytest.param(1, [1, 2, 1, 0], [UP, UP], [0, 2, 0, 0], [100, 100], True, id="both arrive"),
        pytest.param(1, [1, 0, 1, 2], [UP, UP], [0, 0, 0, 2], [0, 0], False, id="the other's goal"),
        pytest.param(1, [1, 0, 0, 1], [UP, LEFT], [0, 0, 0, 0], [0, 100], True, id="no bounce in a goal"),
        pytest.param(2, [0, 0, 1, 1], [RIGHT, UP], [0, 1, 0, 1], [100, 100], True, id="the shared goal"),
        pytest.param(2, [1, 0, 2, 1], [DOWN, UP], [2, 0, 1, 1], [0, 0], False, id="no other barrier"),
    ],
)
def test_the_rules(layout, state, actions, after, rewards, ended):
    env = grid_game_v0.parallel_env(layout=layout)
    for seed in range(10):
        env.reset(seed, {"state": state})
        seen, paid, terminated, *_ = env.step(dict(zip(env.agents, actions, strict=True)))
        assert (env.state().tolist(), list(paid.values()), set(terminated.values())) == (
            after,
            rewards,
            {ended},
        )
        assert set(seen.values()) == {np.ravel_multi_index(after, (3, 3, 3, 3))}


def test_each_barrier_stops_half_of_the_moves_up():
    batch = make_batch("grid_game", 4000, layout=2)
    batch.reset(0)
    batch.step(np.full((4000, 2), UP))
    states, counts = np.unique(batch.states, axis=0, return_counts=True)
    assert states.tolist() == [[1, 0, 1, 2], [1, 0, 2, 2], [2, 0, 1, 2], [2, 0, 2, 2]]
    assert counts / 4000 == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(("layout", "returns"), [(1, [72.9, 72.9]), (2, [40.5, 81])])
def test_the_scripted_pair_is_an_equilibrium(layout, returns):
    game = make_game("grid_game", layout=layout)
    assert evaluate(game, ["scripted", "scripted"]).returns == pytest.approx(returns)
    assert deviation_gains(game, ["scripted", "scripted"]).max() < 1e-6


def test_impossible_input_is_named():
    with pytest.raises(InputError, match="layout"):
        grid_game_v0.env(layout=3)
    for state, cause in ([1, 1, 1, 1], "both players"), ([0, 2, 1, 1], "player_0 is already at its goal"):
        with pytest.raises(InputError, match=cause):
            grid_game_v0.env().reset(options={"state": state})


def test_the_text():
    env = grid_game_v0.parallel_env(layout=2, render_mode="ansi")
    env.reset()
    assert env.render().splitlines()[1:-1] == [
        "| .   ab  .  |",
        "| .   .   .  |",
        "|~~~~    ~~~~|",
        "| A   .   B  |",
    ]


@pytest.mark.parametrize("layout", [1, 2])
def test_the_picture_shows_moves_and_the_overlay(layout):
    game = make_game("grid_game", layout=layout)
    painter, start = painter_for(game), Scene.kick_off(game, np.array([2, 0, 2, 2]))
    bump = painter.after(start, start.state, np.array([RIGHT, LEFT]), np.array([-1.0, -1.0]), False)
    scenes = [
        start,
        start._replace(state=np.array([1, 0, 2, 2])),
        start._replace(overlay=Overlay([np.full(4, 0.25), None], [None, 1.0])),
        bump,
        bump._replace(progress=0.5),
    ]
    assert len({painter.picture(scene).pixels().tobytes() for scene in scenes}) == len(scenes)
