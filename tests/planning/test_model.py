import numpy as np
import pytest
from scipy import sparse

from soccer_zoo import InputError, make_batch, make_game
from soccer_zoo.core.model import build_model, model_of, why_no_model
from soccer_zoo.grid.games import LittmanSoccer
from soccer_zoo.grid.pitch import FRONT, NONE


def number_of(model, state):
    return int(np.flatnonzero((model.states == state).all(axis=1))[0])


def test_a_tackle_by_hand():
    model = model_of(make_game("discrete_soccer"))
    before, after = number_of(model, [1, 1, 1, 2, 1]), number_of(model, [1, 1, 1, 2, 0])
    row = model.transitions()[[before * 25 + FRONT * 5 + NONE]].toarray()[0]
    assert (row[after], row[before], row.sum()) == pytest.approx((0.7, 0.3, 1))


def test_a_goal_pays_and_leads_nowhere():
    model = model_of(make_game("littman_soccer"))
    state = number_of(model, [1, 4, 3, 0, 0])
    assert model.rewards[:, state, FRONT, NONE].tolist() == [1, -1]
    assert model.transitions()[[state * 25 + FRONT * 5 + NONE]].sum() == 0


def test_the_kickoff_distribution():
    model = model_of(make_game("littman_soccer"))
    assert model.states[model.kickoff > 0].tolist() == [[2, 1, 1, 3, 0], [2, 1, 1, 3, 1]]
    assert model.kickoff[model.kickoff > 0].tolist() == [0.5, 0.5]


def test_a_team_game_agrees_with_sampled_steps():
    arguments = {"height": 2, "width": 2, "blue_players": 2}
    model = model_of(make_game("discrete_soccer", **arguments))
    matrix, samples = model.transitions(), 4000
    batch = make_batch("discrete_soccer", samples, **arguments)
    assert np.add.reduceat(model.outcomes.probabilities, model.outcomes.starts[:-1]) == pytest.approx(1)
    for row in np.argsort(-np.diff(matrix.indptr), kind="stable")[:200:10]:
        state, joint = divmod(row, 125)
        batch.reset(int(row), {"state": model.states[state]})
        batch.step(np.tile(np.unravel_index(joint, (5, 5, 5)), (samples, 1)))
        shares = (batch.states[:, None] == model.states).all(axis=2).mean(axis=0)
        assert shares == pytest.approx(matrix[[row]].toarray()[0], abs=0.04)


def test_the_file_loads_with_scipy_and_numpy(tmp_path):
    model = model_of(make_game("grid_game", layout=2))
    model.save(tmp_path / "model.npz")
    assert (sparse.load_npz(tmp_path / "model.npz") != model.transitions()).nnz == 0
    with np.load(tmp_path / "model.npz") as arrays:
        for name in "states", "kickoff", "rewards":
            assert np.array_equal(arrays[name], getattr(model, name))


def test_a_model_is_shared_between_views_but_not_between_rules():
    game = make_game("littman_soccer")
    model = model_of(game)
    assert model_of(game.replace(observation="map", max_cycles=7)) is model
    assert model_of(game.replace(draw_probability=0.1)).transitions().sum(axis=1).max() == pytest.approx(0.9)


def test_a_large_game_is_refused_with_its_size_and_the_limit():
    with pytest.raises(InputError, match=r"4,497,000 states.*500,000 states"):
        model_of(make_game("littman_soccer", height=30, width=50))
    huge = make_game("discrete_soccer", height=9, width=9, blue_players=11, observation="vector")
    assert "about 10^" in why_no_model(huge)
    assert "no finite list" in why_no_model(make_game("continuous_soccer"))


def test_an_incomplete_list_of_states_is_named():
    class Incomplete(LittmanSoccer):
        def all_states(self):
            return super().all_states()[1:]

    with pytest.raises(InputError, match=r"all_states\(\) does not list"):
        build_model(Incomplete())
