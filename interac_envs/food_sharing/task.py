"""Food sharing. Thomas, Bourjot and Chevrier name it as an example; these rules are ours."""

from functools import partial
from typing import Annotated, NamedTuple

from pydantic import Field

from interac_envs.description import MDP, Description, Interaction, View, neighbour
from interac_envs.registering import register_task
from soccer_zoo.core.settings import Probability, Whole

MEAL, SNACK = 1.0, 0.1


class Forager(NamedTuple):
    food: int
    hungry: bool


def _forager(rate: float, capacity: int, appetite: float) -> MDP:
    def transition(own: Forager, action: str) -> Forager | dict[Forager, float]:
        if action == "eat":
            return Forager(own.food - 1, hungry=False)
        finds = {own.food + 1: rate, own.food: 1 - rate} if own.food < capacity else {own.food: 1.0}
        hungers = {True: 1.0} if own.hungry else {True: appetite, False: 1 - appetite}
        return {Forager(food, hungry): p * q for food, p in finds.items() for hungry, q in hungers.items()}

    return MDP(
        states=[Forager(food, hungry) for food in range(capacity + 1) for hungry in (False, True)],
        actions=["forage", "eat"],
        start=Forager(0, hungry=True),
        transition=transition,
        reward=lambda own, action, after: (MEAL if own.hungry else SNACK) if action == "eat" else 0.0,
        allowed=lambda own, action: action == "forage" or own.food > 0,
        idle="forage",
    )


def _give(giver: Forager, taker: Forager) -> tuple[Forager, Forager]:
    return giver._replace(food=giver.food - 1), taker._replace(food=taker.food + 1)


def _scripted(rates: tuple[float, ...], seat: int, view: View) -> str:
    """Eat when hungry, and offer what is spare to the neighbour who finds less."""
    own = view.state
    if view.phase == "act":
        return "eat" if own.hungry and own.food else "forage"
    if view.phase == "trigger" and own.food > own.hungry:
        return "share previous" if rates[seat - 1] < rates[(seat + 1) % len(rates)] else "share next"
    if view.role is None:
        return "pass"
    taker = own if view.role == "passive" else view.partner_state
    return "give" if taker.hungry and not taker.food else "refuse"


@register_task(id="interac_envs/food_sharing-v0", painter="interac_envs.food_sharing.drawing:FoodPainter")
def food_sharing(
    rates: Annotated[tuple[Probability, ...], Field(min_length=2, max_length=1000)] = (0.9, 0.1),
    capacity: Annotated[Whole, Field(ge=1, le=20)] = 2,
    appetite: Probability = 0.3,
) -> Description:
    """Foragers in a ring find food at different rates, and value it more when hungry."""
    foragers = {rate: _forager(rate, capacity, appetite) for rate in rates}
    share = Interaction(
        "share",
        partners={"previous": neighbour(-1, ring=True), "next": neighbour(1, ring=True)},
        condition=lambda giver, taker, slot: giver.food > 0 and taker.food < capacity,
        results={"give": _give},
        gives=lambda view: view.role == "active",
    )
    return Description(
        agents={f"forager_{seat}": foragers[rate] for seat, rate in enumerate(rates)},
        interactions=[share],
        scripted=partial(_scripted, rates),
    )
