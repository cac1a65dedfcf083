"""The three tasks, through PettingZoo's interfaces, against the rules as the docs state them."""

from functools import partial

import numpy as np
import pettingzoo
import pytest
from pettingzoo import test as conformance

import interac_envs
from soccer_zoo import InputError, make_batch, make_game

CASES = [
    ("bucket_exchange", {"agents": 4, "slip": 0.2, "move_cost": 0.01}),
    ("bucket_exchange", {"agents": 3, "layout": "corridor", "observation": "global"}),
    ("bucket_exchange", {"agents": 3, "observation": "local_vector"}),
    ("key_and_chest", {"observation": "global_vector"}),
    ("food_sharing", {"rates": [0.2, 0.5, 0.9]}),
]
each_case = pytest.mark.parametrize(("name", "arguments"), CASES)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
EMPTY, FULL = False, True


class Match:
    """An env that is played by the names of its actions."""

    def __init__(self, name, start=None, **arguments):
        self.env = pettingzoo.make("parallel", f"interac_envs/{name}-v0", **arguments)
        self.game = self.env.game
        self.seen, self.infos = self.env.reset(0, start and {"state": self.game.state_from(start)})

    def step(self, *names):
        actions = dict(zip(self.game.agents, map(self.game.action, names), strict=True))
        self.seen, rewards, self.terminated, self.truncated, self.infos = self.env.step(actions)
        return list(rewards.values())

    def round(self, *names):
        rewards = self.step(*names)
        for _ in range(2):
            assert not any(self.step(*["pass"] * len(names)))
        return rewards

    def ask(self, *names):
        self.step(*["stay"] * len(names))
        self.step(*names)
        return [pair[:2] for pair in self.game.pairs(self.env.state())]

    @property
    def own(self):
        return self.game.own_states(self.env.state())


@each_case
def test_pettingzoo_accepts_it(name, arguments):
    module = getattr(interac_envs, f"{name}_v0")
    env, parallel_env = (
        partial(make, max_cycles=5, **arguments) for make in (module.env, module.parallel_env)
    )
    conformance.api_test(env(), num_cycles=40)
    conformance.parallel_api_test(parallel_env(), num_cycles=40)
    conformance.seed_test(env, num_cycles=40)
    conformance.parallel_seed_test(parallel_env, num_cycles=40)
    conformance.state_test(env(), parallel_env(), num_cycles=10)


@pytest.mark.parametrize("name", ["bucket_exchange", "key_and_chest", "food_sharing"])
def test_pettingzoo_accepts_its_rendering(name, monkeypatch):
    monkeypatch.setattr(interac_envs.InteracGame, "frames_per_second", 1000)
    conformance.render_test(getattr(interac_envs, f"{name}_v0").env)


@each_case
def test_observations_give_the_mask_and_the_view_and_states_are_valid(name, arguments):
    match, rng = Match(name, **arguments), np.random.default_rng(0)
    game, paired = match.game, 0
    for _ in range(600):
        state = game.checked_state(match.env.state())
        partners = {a: b for pair in game.pairs(state) for a, b in (pair[:2], pair[1::-1])}
        paired += len(partners)
        for seat, agent in enumerate(game.agents):
            mask, view = match.infos[agent]["action_mask"], game.decode(match.seen[agent], agent)
            assert (game.action_masks(seat, match.seen[agent][None])[0] == mask).all()
            assert view.state == match.own[seat]
            assert view.partner_state == (match.own[partners[seat]] if seat in partners else None)
        masks = [info["action_mask"] for info in match.infos.values()]
        match.step(*(game.action_names[rng.choice(np.flatnonzero(mask))] for mask in masks))
        if not match.env.agents:
            match.seen, match.infos = match.env.reset()
    assert paired or (arguments.get("agents", 2) > 2 and "layout" not in arguments)


def test_a_bucket_goes_from_the_well_to_the_fire():
    match = Match("bucket_exchange", length=2, move_cost=0.25)
    assert match.round("use", "use") == [-0.25, -0.25]
    assert match.own == [(0, FULL), (0, EMPTY)]  # the second room has no well
    assert match.round("right", "stay") == [-0.25, 0]
    assert match.round("use", "left") == [-0.25, -0.25]
    assert match.own == [(1, FULL), (0, EMPTY)]  # nor has the first a fire
    assert match.ask("exchange next", "pass") == [(0, 1)]
    assert match.game.decode(match.seen["firefighter_1"], "firefighter_1") == (
        "resolve", (0, EMPTY), "passive", "exchange", "next", (1, FULL)
    )  # fmt: skip
    assert match.step("swap", "swap") == [0, 0]
    match.round("stay", "right")
    assert match.round("stay", "use") == [0, 0.75]
    assert match.own == [(1, EMPTY), (1, EMPTY)]


@pytest.mark.parametrize(
    "named", [("swap", "refuse"), ("refuse", "refuse"), ("pass", "swap"), ("use", "use")]
)
def test_without_agreement_the_exchange_is_refused(named):
    match = Match("bucket_exchange", start := [(2, FULL), (0, EMPTY)])
    assert match.ask("pass", "exchange previous") == [(1, 0)]
    match.step(*named)
    assert match.own == start


@pytest.mark.parametrize("start", [[(2, FULL), (0, FULL)], [(1, FULL), (0, EMPTY)], [(0, FULL), (2, EMPTY)]])
def test_an_exchange_needs_one_full_bucket_at_a_shared_door(start):
    assert Match("bucket_exchange", start).ask("exchange next", "exchange previous") == []
    assert Match("bucket_exchange", start).ask("exchange previous", "exchange next") == []


def test_an_action_that_is_not_allowed_does_nothing():
    match = Match("bucket_exchange", start := [(2, FULL), (0, EMPTY)], move_cost=1)
    for named in ("swap", "exchange previous"), ("left", "right"), ("swap", "swap"):
        assert match.step(*named) == [0, 0]
        assert match.own == start


def test_requests_are_granted_in_agent_order_to_the_nearest_free_agent():
    """Against the rule, written naively."""
    rng, agents = np.random.default_rng(0), 12
    for _ in range(60):
        own = list(
            zip(rng.integers(5, size=agents).tolist(), (rng.random(agents) < 0.5).tolist(), strict=True)
        )
        asking, free, expected = rng.random(agents) < 0.7, set(range(agents)), []
        for seat in np.flatnonzero(asking):
            near = [(abs(own[o][0] - own[seat][0]), own[o], o) for o in free if own[o][1] != own[seat][1]]
            if seat in free and near and min(near)[0] <= 1:
                expected.append((seat, min(near)[2]))
                free -= set(expected[-1])
        match = Match("bucket_exchange", own, agents=agents, layout="corridor", length=5)
        assert match.ask(*np.where(asking, "exchange nearest", "pass")) == expected


def test_a_move_slips_as_often_as_stated():
    batch = make_batch("bucket_exchange", 4000, slip=0.3)
    batch.reset(seed=0)
    batch.step(np.tile([batch.game.action("use"), batch.game.action("right")], (4000, 1)))
    first, second = np.array([batch.game.own_states(state) for state in batch.state()]).mean(axis=0)
    assert first.tolist() == [0, 1]
    assert second[0] == pytest.approx(0.7, abs=0.03)


def test_the_time_limit_counts_rounds():
    match = Match("bucket_exchange", max_cycles=2)
    match.round("stay", "stay")
    assert match.env.agents
    match.round("stay", "stay")
    assert all(match.truncated.values()) and not any(match.terminated.values())


@pytest.mark.parametrize(("result", "prizes"), [("hand over", [0, 10]), ("refuse", [8, 3])])
def test_every_prize_is_collected_in_the_second_round(result, prizes):
    match = Match("key_and_chest", rewards=(8, 3, 10))
    assert match.step("collect", "collect") == [0, 0]
    match.step("meet other", "pass")
    match.step(result, result)
    assert match.round("collect", "collect") == prizes
    assert all(match.terminated.values())


def test_food_is_given_and_is_worth_more_to_the_hungry():
    match = Match("food_sharing", [(1, False), (0, True)], rates=(1, 0), appetite=0)
    assert match.step("forage", "eat") == [0, 0]
    match.step("share next", "pass")
    match.step("give", "give")
    assert match.own == [(1, False), (1, True)]
    assert match.round("eat", "eat") == [0.1, 1]


def test_local_spaces_do_not_grow_with_the_team():
    small, large = (make_game("bucket_exchange", agents=agents) for agents in (2, 1000))
    assert (small.observation_space, small.action_spaces[0]) == (
        large.observation_space,
        large.action_spaces[0],
    )
    with pytest.raises(InputError, match="overflows int64"):
        large.replace(observation="global")


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ([2, 5, 0, 1, -1, 2, -1], "firefighter_1 do not make a pair"),
        ([0, 5, 0, 1, 0, 2, 3], "do not make a pair"),
        ([2, 0, 0, 1, 0, 2, 3], "cannot be granted 'exchange next'"),
        ([2, 5, 0, -1, -1, 2, -1], "cannot be granted"),
    ],
)
def test_an_impossible_state_is_refused(state, cause):
    with pytest.raises(InputError, match=cause):
        Match("bucket_exchange").env.reset(options={"state": state})


def test_the_text_shows_the_rooms_and_the_request():
    match = Match("bucket_exchange", [(2, FULL), (0, EMPTY)], render_mode="ansi")
    match.ask("exchange next", "pass")
    assert match.env.render().splitlines() == [
        "phase: resolve",
        "W . . @ |",
        "| o . . F",
        "exchange: firefighter_0 asks firefighter_1",
    ]
