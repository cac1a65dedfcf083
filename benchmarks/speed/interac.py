"""The speed of the interaction learners: through RLlib's `train()`, and against the size of the team.

python benchmarks/speed/interac.py
"""

import time

import rllib_configs
from custom_policies import InteracTransferConfig, Trainer

ITERATIONS, AGENT_ROUNDS = 10, 2_000_000


def rounds_per_second_in_rllib() -> float:
    rllib_configs.start_ray()
    algorithm = InteracTransferConfig().environment("bucket_exchange").debugging(seed=0).build_algo()
    first = last = algorithm.train()
    start = time.process_time()
    for _ in range(ITERATIONS):
        last = algorithm.train()
    seconds = time.process_time() - start
    algorithm.stop()
    return (last["env_steps"] - first["env_steps"]) / seconds


def seconds_per_round(agents: int) -> float:
    trainer = Trainer("bucket_exchange", "interac_transfer", env_config={"agents": agents}, seed=0)
    trainer.train(100)
    earlier, start = trainer.steps, time.process_time()
    trainer.train(AGENT_ROUNDS // agents)
    return (time.process_time() - start) / (trainer.steps - earlier)


if __name__ == "__main__":
    print(f"2 agents through RLlib: {rounds_per_second_in_rllib():,.0f} rounds a second of CPU time")
    for agents in 100, 1000:
        cost = seconds_per_round(agents) * 1e6
        print(f"{agents:,} agents: {cost:,.0f} µs a round, {cost / agents:.2f} µs for each agent")
