"""The continuous peers: mpe2's `simple_tag` and VMAS's `football`."""

from timing import parallel_rate, random_moves, rate


def simple_tag() -> float:
    from mpe2 import simple_tag_v4

    env = simple_tag_v4.parallel_env()
    return parallel_rate(env, random_moves(env, 200))


def vmas_football() -> float:
    import vmas

    teams = {"n_blue_agents": 3, "n_red_agents": 3, "ai_red_agents": False}
    env = vmas.make_env("football", num_envs=1024, device="cpu", seed=0, **teams)
    moves = [env.get_random_actions() for _ in range(8)]

    def work() -> int:
        for actions in moves:
            env.step(actions)
        return 1024 * len(moves)

    return rate(work, 4)
