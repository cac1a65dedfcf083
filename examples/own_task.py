"""A task of your own: a miner digs ore that only a smith can sell.

python examples/own_task.py
soccer-zoo solve examples/own_task.py:forge --set stock=3
soccer-zoo watch examples/own_task.py:forge optimal
"""

from interac_envs import MDP, Description, Interaction, neighbour, register_task


@register_task
def forge(luck: float = 0.6, effort: float = 0.1, stock: int = 2) -> Description:
    """Digging costs the miner `effort`, and ore earns only the smith anything."""
    amounts = range(stock + 1)

    def dig(ore: int, action: str) -> int | dict[int, float]:
        return {ore + 1: luck, ore: 1 - luck} if action == "dig" else ore

    miner = MDP(
        states=amounts,
        actions=["rest", "dig"],
        start=0,
        transition=dig,
        reward=lambda ore, action, after: -effort if action == "dig" else 0.0,
        allowed=lambda ore, action: action == "rest" or ore < stock,
    )
    smith = MDP(
        states=amounts,
        actions=["rest", "forge"],
        start=0,
        transition=lambda ore, action: ore - 1 if action == "forge" else ore,
        reward=lambda ore, action, after: float(ore - after),
        allowed=lambda ore, action: action == "rest" or ore > 0,
    )
    trade = Interaction(
        "trade",
        partners={"smith": neighbour(1)},
        condition=lambda miners, smiths, slot: miners > 0 and smiths < stock,
        results={"deliver": lambda miners, smiths: (miners - 1, smiths + 1)},
        gives=lambda view: view.role == "active",
    )
    return Description({"miner": miner, "smith": smith}, [trade])


if __name__ == "__main__":
    import custom_policies
    from custom_policies.planning import evaluate_team

    game = forge()
    print(f"optimum: {custom_policies.solve(game).value:.3f}")
    for learner in "interac_naive", "interac_transfer":
        policies = custom_policies.train(game, learner, steps=100_000, seed=0)
        print(f"{learner}: {evaluate_team(game, policies):.3f}")
