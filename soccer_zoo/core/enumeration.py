"""Listing every outcome of a game's own rules, by running them on each path of their chance."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from soccer_zoo.core.chance import CHANCE, first_outcome, next_outcome
from soccer_zoo.core.compiling import inlined, kernel

ABSENT = -1
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Outcomes(NamedTuple):
    """Row `state * joint actions + joint action` has the outcomes from `starts[row]` to `starts[row + 1]`."""

    starts: np.ndarray
    targets: np.ndarray  # the next state's number; the number of states where the match ends
    probabilities: np.ndarray
    rewards: np.ndarray  # (outcomes, agents)


@inlined
def _same(one: np.ndarray, other: np.ndarray) -> bool:
    same = True
    for entry in range(len(one)):
        same &= one[entry] == other[entry]
    return same


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for entry in range(len(source)):
        target[entry] = source[entry]


@inlined
def _slot_of(state: np.ndarray, states: np.ndarray, slots: np.ndarray) -> int:
    """Where the hash table `slots` holds the number of `state`, or would."""
    key = np.uint64(0)
    for entry in range(len(state)):
        key = (key + np.uint64(np.int64(state[entry]))) * HASH_FACTOR
    slot = np.int64(key >> np.uint64(32)) & (len(slots) - 1)
    while slots[slot] != ABSENT and not _same(states[slots[slot]], state):
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _number_states(states: np.ndarray, slots: np.ndarray) -> None:
    for number in range(len(states)):
        slots[_slot_of(states[number], states, slots)] = number


@inlined
def _number_of(state: np.ndarray, states: np.ndarray, slots: np.ndarray) -> int:
    number = slots[_slot_of(state, states, slots)]
    if number == ABSENT:
        raise LookupError("the rules reach a state that all_states() does not list")
    return number


@inlined
def _record(
    outcomes: Outcomes, start: int, count: int, target: int, probability: float, rewards: np.ndarray
) -> int:
    """Add an outcome to the row that begins at `start`, merged with an equal one. Gives the new count."""
    for earlier in range(start, count):
        if outcomes.targets[earlier] == target and _same(outcomes.rewards[earlier], rewards):
            outcomes.probabilities[earlier] += probability
            return count
    outcomes.targets[count], outcomes.probabilities[count] = target, probability
    _copy(rewards, outcomes.rewards[count])
    return count + 1


class Scratch(NamedTuple):
    slots: np.ndarray  # a hash table of the states' numbers, at most half full
    state: np.ndarray
    rewards: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, states: np.ndarray, agents: int) -> "Scratch":
        slots = np.full(2 << len(states).bit_length(), ABSENT, np.int32)
        _number_states(states, slots)
        return cls(slots, states[0].copy(), np.zeros(agents), np.zeros(1, CHANCE))


class Listers(NamedTuple):
    kick_offs: Callable[..., None]
    outcomes: Callable[..., int]


@cache
def listers(kick_off: Callable[..., None], transition: Callable[..., bool]) -> Listers:
    @kernel
    def kick_offs(rules: Any, states: np.ndarray, scratch: Scratch, shares: np.ndarray) -> None:
        """Adds each state's chance of starting a match to `shares`."""
        slots, state, chance = scratch.slots, scratch.state, scratch.chances[0]
        first_outcome(chance)
        while True:
            kick_off(rules, state, chance)
            shares[_number_of(state, states, slots)] += chance.probability
            if not next_outcome(chance):
                return

    @kernel
    def outcomes(rules: Any, states: np.ndarray, scratch: Scratch, actions: np.ndarray, out: Outcomes) -> int:
        """Gives the number of outcomes, or ABSENT if `out` has no room for them."""
        slots, state, rewards, chance = scratch.slots, scratch.state, scratch.rewards, scratch.chances[0]
        count = 0
        for number in range(len(states)):
            for joint in range(len(actions)):
                out.starts[number * len(actions) + joint] = start = count
                first_outcome(chance)
                while True:
                    if count == len(out.targets):
                        return ABSENT
                    _copy(states[number], state)
                    for seat in range(len(rewards)):
                        rewards[seat] = 0.0
                    ended = transition(rules, state, actions[joint], chance, rewards)
                    target = len(states) if ended else _number_of(state, states, slots)
                    count = _record(out, start, count, target, chance.probability, rewards)
                    if not next_outcome(chance):
                        break
        out.starts[-1] = count
        return count

    return Listers(kick_offs, outcomes)
