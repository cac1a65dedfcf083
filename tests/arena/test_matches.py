import numpy as np
import pytest
from scipy import stats

from custom_policies import CorrelatedPolicy, play_matches
from custom_policies.arena import Estimate
from custom_policies.planning import evaluate, outcome_probabilities
from soccer_zoo import InputError, make_game


@pytest.mark.parametrize(
    ("name", "arguments", "players"),
    [
        ("littman_soccer", {}, ["random", "random"]),
        ("littman_soccer", {"draw_probability": 0.1}, ["scripted", "optimal"]),
        ("discrete_soccer", {"max_cycles": 20, "observation": "vector"}, ["random", "optimal"]),
        ("greenwald_soccer", {"max_cycles": 3}, ["optimal", "random"]),
        ("grid_game", {"layout": 2, "max_cycles": 15}, ["random", "random"]),
        ("matrix_game", {"game": "chicken", "max_cycles": 6}, ["random", "random"]),
    ],
)
def test_sampled_matches_agree_with_the_exact_odds(name, arguments, players):
    game, count = make_game(name, **arguments), 20_000
    sampled = np.array(play_matches(game, players, count).record) / count
    exact = np.array(outcome_probabilities(game, players))
    assert (np.abs(sampled - exact) <= 4 * np.sqrt(exact * (1 - exact) / count)).all()


def test_discounted_returns_agree_with_the_exact_values():
    played = play_matches("grid_game", ["random", "scripted"], 5000, gamma=0.8)
    exact = evaluate("grid_game", ["random", "scripted"], 0.8).returns
    for (mean, low, high), value in zip(played.mean_returns(discounted=True).values(), exact, strict=True):
        assert abs(mean - value) < high - low < 1


def test_correlated_players_share_their_signal():
    game = make_game("matrix_game", game="chicken", max_cycles=1)
    pair = [CorrelatedPolicy(np.array([[[0, 0.5], [0.5, 0]]]), axis) for axis in range(2)]
    assert play_matches(game, pair, 100).team_return() == (9, 9, 9)


def test_lengths_and_endings_are_each_matchs_own():
    played = play_matches(make_game("littman_soccer", max_cycles=30), ["random", "random"], 500)
    assert (played.lengths[~played.terminated] == 30).all()
    assert played.terminated.sum() == played.wins + played.losses > 0
    assert np.abs(played.discounted_returns[:, 0]) == pytest.approx(
        played.terminated * 0.9 ** (played.lengths - 1)
    )


def test_shaping_decides_no_match():
    game = make_game("continuous_soccer", max_cycles=60, blue_players=2)
    plain, shaped = (
        play_matches(game.replace(reward=kind), ["random"] * 3, 100) for kind in ("goal", "shaped")
    )
    assert shaped.returns.all()
    assert shaped.record == plain.record


def test_a_seed_fixes_the_matches():
    seed = np.random.SeedSequence(1)
    first, again, other = (
        play_matches("littman_soccer", ["random"] * 2, 50, each) for each in (seed, seed, 2)
    )
    assert np.array_equal(first.lengths, again.lengths)
    assert not np.array_equal(first.lengths, other.lengths)


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (3, 10), (10, 10), (500, 1000)])
def test_shares_have_wilsons_interval(hits, count):
    assert Estimate.of_share(hits, count)[1:] == pytest.approx(
        stats.binomtest(hits, count).proportion_ci(method="wilson")
    )


def test_means_have_students_interval():
    samples = np.array([1.0, 4.0, 2.0, 9.0])
    assert Estimate.of_mean(samples)[1:] == pytest.approx(stats.ttest_1samp(samples, 0).confidence_interval())
    assert Estimate.of_mean(samples[:1]) == (1, None, None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"policies": ["random"]}, "2 policies"),
        ({"matches": 0}, "matches"),
        ({"matches": 10**12}, "limit"),
        ({"seed": -1}, "seed"),
        ({"gamma": 2}, "gamma"),
    ],
)
def test_bad_requests_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        play_matches("littman_soccer", **{"policies": ["random", "random"], **arguments})
