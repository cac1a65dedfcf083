"""The Interac-DEC-MDP formalism (Thomas, Bourjot and Chevrier), as a task's author writes it.

A state is any hashable value; named tuples read best. Wherever a function gives a state, or a pair of
states, it may give a dict of them with their probabilities instead.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

State = Any


@dataclass(frozen=True, eq=False)
class MDP:
    """One agent's own world. Agents that are alike can share one object, which is tabulated once."""

    states: Collection[Hashable]
    actions: Sequence[str]
    start: State
    transition: Callable[[State, str], State]
    reward: Callable[[State, str, State], float] | None = None  # of a state, an action and what followed
    allowed: Callable[[State, str], bool] | None = None  # by default every action, everywhere
    terminal: Collection[Hashable] = ()  # a match ends with the round in which all agents are in one
    # What an agent does when it names an action that is not allowed. By default it stays as it is.
    idle: str | None = None


@dataclass(frozen=True, eq=False)
class Nearest:
    """The slot of the closest free agent for whom the condition holds.

    Ties go to the state listed first, and then to the first agent.
    """

    distance: Callable[[State, State], float]


# Takes a seat and the number of agents; gives the partner's seat, or None where there is none.
Neighbour = Callable[[int, int], int | None]


def neighbour(offset: int, ring: bool = False) -> Neighbour:
    """The slot of the agent `offset` seats on. In a `ring`, the first agent follows the last."""

    def partner(seat: int, agents: int) -> int | None:
        other = (seat + offset) % agents if ring else seat + offset
        return other if 0 <= other < agents and other != seat else None

    return partner


@dataclass(frozen=True, eq=False)
class Interaction:
    """What an active agent can ask of a passive one."""

    name: str
    partners: Mapping[str, Neighbour | Nearest]  # the slots through which it can be asked for, by name
    condition: Callable[[State, State, str], bool]  # of the active state, the passive state and the slot
    results: Mapping[str, Callable[[State, State], Any]]  # each gives the two next states, active first
    # What happens when the two disagree. Unless `results` defines it, it changes nothing.
    default: str = "refuse"
    # Of an agent's view in a pair: whether it is the one who hands something over.
    gives: Callable[["View"], bool] | None = None


class View(NamedTuple):
    """What a local observation holds. The last four are None outside an interaction."""

    phase: str  # "act", "trigger" or "resolve"
    state: State
    role: str | None = None  # "active" or "passive"
    interaction: str | None = None
    slot: str | None = None  # the one that the active agent named
    partner_state: State = None


@dataclass(frozen=True, eq=False)
class Description:
    """A whole task. The team's objective is the sum of its agents' rewards."""

    agents: Mapping[str, MDP]
    interactions: Sequence[Interaction] = ()
    # The `scripted` player: takes a seat and its view, and names an action.
    scripted: Callable[[int, View], str] | None = None
    as_text: Callable[[Sequence[State]], str] | None = None  # the `ansi` picture of all the agents' states
    max_cycles: int = 100  # the time limit in rounds, where the user gives none
