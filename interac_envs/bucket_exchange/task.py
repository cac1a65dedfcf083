"""The bucket brigade of Thomas, Bourjot and Chevrier. Its layouts and numbers are our reconstruction."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from interac_envs.description import MDP, Description, Interaction, Nearest, View, neighbour
from interac_envs.registering import register_task
from soccer_zoo.core.settings import AnyCase, Probability, Real, Whole

STEPS = {"stay": 0, "left": -1, "right": 1, "use": 0}
SHORTEST_MATCH = 100
CROSSINGS_PER_MATCH = 5


class Firefighter(NamedTuple):
    cell: int
    full: bool


def _firefighter(length: int, well: bool, fire: bool, move_cost: float, slip: float) -> MDP:
    def transition(own: Firefighter, action: str) -> Firefighter | dict[Firefighter, float]:
        if action == "use" and well and own == (0, False):
            return Firefighter(0, True)
        if action == "use" and fire and own == (length - 1, True):
            return Firefighter(length - 1, False)
        moved = own._replace(cell=min(max(own.cell + STEPS[action], 0), length - 1))
        return own if moved == own else {moved: 1 - slip, own: slip}

    def reward(own: Firefighter, action: str, after: Firefighter) -> float:
        return (own.full and not after.full) - move_cost * (action != "stay")

    states = [Firefighter(cell, full) for cell in range(length) for full in (False, True)]
    return MDP(states, list(STEPS), Firefighter(0, False), transition, reward)


def _swap(active: Firefighter, passive: Firefighter) -> tuple[Firefighter, Firefighter]:
    return active._replace(full=passive.full), passive._replace(full=active.full)


def _through_a_door(length: int) -> Interaction:
    doors = {"previous": (0, length - 1), "next": (length - 1, 0)}
    return Interaction(
        "exchange",
        partners={"previous": neighbour(-1), "next": neighbour(1)},
        condition=lambda own, other, slot: own.full != other.full and (own.cell, other.cell) == doors[slot],
        results={"swap": _swap},
        gives=lambda view: view.state == (length - 1, True),
    )


def _within_reach() -> Interaction:
    return Interaction(
        "exchange",
        partners={"nearest": Nearest(lambda own, other: abs(own.cell - other.cell))},
        condition=lambda own, other, slot: own.full != other.full and abs(own.cell - other.cell) <= 1,
        results={"swap": _swap},
        gives=lambda view: view.state.full and view.state.cell < view.partner_state.cell,
    )


def _scripted(exchange: Interaction, agents: int, length: int, seat: int, view: View) -> str:
    """A chain in which each agent works one stretch: its room, or its share of the corridor."""
    own, in_rooms = view.state, "next" in exchange.partners
    links = agents if in_rooms else min(agents, length // 2)
    link = seat % links
    near, far = (0, length - 1) if in_rooms else (link * length // links, (link + 1) * length // links - 1)
    if view.phase == "act":
        goal, at_an_end = (far, link == links - 1) if own.full else (near, link == 0)
        return "right" if own.cell < goal else "left" if own.cell > goal else "use" if at_an_end else "stay"
    if view.phase == "trigger" and own == (near, False) and link > 0:
        return "exchange previous" if in_rooms else "exchange nearest"
    if view.role is None:
        return "pass"
    assert exchange.gives is not None
    forward = exchange.gives(view) or exchange.gives(
        view._replace(state=view.partner_state, partner_state=own)
    )
    return "swap" if forward else "refuse"


def _as_text(length: int, in_rooms: bool, team: Sequence[Firefighter]) -> str:
    """A row for each agent. W is the well and F the fire; a bucket is @ when full and o when empty."""
    rows = []
    for seat, own in enumerate(team):
        cells = " ".join("o@"[own.full] if cell == own.cell else "." for cell in range(length))
        well, fire = (seat == 0, seat == len(team) - 1) if in_rooms else (True, True)
        rows.append(f"{'W' if well else '|'} {cells} {'F' if fire else '|'}")
    return "\n".join(rows)


@register_task(
    id="interac_envs/bucket_exchange-v0", painter="interac_envs.bucket_exchange.drawing:BucketPainter"
)
def bucket_exchange(
    agents: Annotated[Whole, Field(ge=2, le=1000)] = 2,
    layout: Annotated[Literal["rooms", "corridor"], AnyCase] = "rooms",
    length: Annotated[Whole, Field(ge=2, le=200)] = 3,
    move_cost: Annotated[Real, Field(ge=0)] = 0.0,
    slip: Probability = 0.0,
) -> Description:
    """Firefighters pass buckets from a well to a fire; only the one who pours is paid."""
    in_rooms = layout == "rooms"
    mdp = partial(_firefighter, length, move_cost=move_cost, slip=slip)
    if in_rooms:
        team = [mdp(True, False), *[mdp(False, False)] * (agents - 2), mdp(False, True)]
    else:
        team = [mdp(True, True)] * agents
    exchange = _through_a_door(length) if in_rooms else _within_reach()
    return Description(
        agents={f"firefighter_{seat}": own for seat, own in enumerate(team)},
        interactions=[exchange],
        scripted=partial(_scripted, exchange, agents, length),
        as_text=partial(_as_text, length, in_rooms),
        max_cycles=max(SHORTEST_MATCH, CROSSINGS_PER_MATCH * length * (agents if in_rooms else 1)),
    )
