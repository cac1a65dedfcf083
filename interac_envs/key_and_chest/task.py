"""The key and the chest of Thomas, Bourjot and Chevrier. The table is theirs; the timing is ours."""

from functools import partial

from interac_envs.description import MDP, Description, Interaction, View, neighbour
from interac_envs.registering import register_task
from soccer_zoo.core.settings import Real

# The first round only brings the two together, so that all three prizes are collected in the second.
ARRIVALS = {"bringing the key": "key", "bringing the chest": "locked chest"}
HANDED_OVER = {"key": "done", "locked chest": "open chest"}


def _collector(start: str, prizes: dict[str, float]) -> MDP:
    return MDP(
        states=[start, *prizes, "done"],
        actions=["wait", "collect"],
        start=start,
        transition=lambda own, action: "done" if action == "collect" else ARRIVALS.get(own, own),
        reward=lambda own, action, after: prizes[own] if action == "collect" else 0.0,
        allowed=lambda own, action: action == ("collect" if own in prizes else "wait"),
        terminal=["done"],
        idle="wait",
    )


def _scripted(worth_it: bool, seat: int, view: View) -> str:
    if view.phase == "act":
        return "wait" if view.state in ARRIVALS else "pass" if view.state == "done" else "collect"
    if view.role is not None:
        return "hand over" if worth_it else "refuse"
    return "meet other" if view.phase == "trigger" and view.state == "key" and worth_it else "pass"


@register_task(id="interac_envs/key_and_chest-v0", painter="interac_envs.key_and_chest.drawing:ChestPainter")
def key_and_chest(rewards: tuple[Real, Real, Real] = (8.0, 1.0, 10.0)) -> Description:
    """Two agents collect a prize each, or give both up to open a chest with the other's key."""
    key, locked, opened = rewards
    meet = Interaction(
        "meet",
        partners={"other": neighbour(1, ring=True)},
        condition=lambda active, passive, slot: {active, passive} == set(HANDED_OVER),
        results={"hand over": lambda active, passive: (HANDED_OVER[active], HANDED_OVER[passive])},
        gives=lambda view: view.state == "key",
    )
    return Description(
        agents={
            "key_holder": _collector("bringing the key", {"key": key}),
            "chest_holder": _collector("bringing the chest", {"locked chest": locked, "open chest": opened}),
        },
        interactions=[meet],
        scripted=partial(_scripted, opened > key + locked),
        max_cycles=10,
    )
