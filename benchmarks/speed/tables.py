"""The tabular learners in self-play, through RLlib's `train()`, on tables well into training."""

from timing import rate

import rllib_configs
from custom_policies import TabularConfig


def training(learner: str, warm_steps: int, env: str = "littman_soccer", iteration: int = 100_000) -> float:
    rllib_configs.start_ray()
    config = TabularConfig().environment(env).players(all=learner).debugging(seed=0)
    algorithm = config.reporting(steps_per_iteration=iteration, exploitability=False).build_algo()
    steps = 0

    def work() -> int:
        nonlocal steps
        before, steps = steps, algorithm.train()["env_steps"]
        return steps - before

    while steps < warm_steps:
        work()
    return rate(work)
