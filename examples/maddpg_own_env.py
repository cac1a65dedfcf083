"""MADDPG on a PettingZoo env of your own, from your own Tune script."""

import tempfile
from pathlib import Path

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from ray import tune

import rllib_configs
from custom_policies import MADDPGConfig, act, load_policy

BERTHS = (10.0, 30.0)


class Harbour(ParallelEnv):
    """Only the lookout sees which berth is free. It raises a flag, and the pilot names a position."""

    def __init__(self):
        self.metadata = {"name": "harbour"}
        self.possible_agents = ["lookout", "pilot"]
        self.rng = np.random.default_rng()

    def observation_space(self, agent):
        return spaces.Box(0, 1, (2,))

    def action_space(self, agent):
        return spaces.Discrete(2) if agent == "lookout" else spaces.Box(0, 40, (1,))

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.free, self.flag = list(self.possible_agents), self.rng.integers(2), None
        return self.observations(), {agent: {} for agent in self.agents}

    def observations(self):
        return {
            "lookout": np.float32(np.arange(2) == self.free),
            "pilot": np.float32(np.arange(2) == self.flag),
        }

    def step(self, actions):
        # The flag goes up in the first step, and the ship docks in the second.
        docking, self.flag = self.flag is not None, actions["lookout"]
        reward = -abs(float(actions["pilot"][0]) - BERTHS[self.free]) / 10 if docking else 0.0
        agents, self.agents = self.agents, [] if docking else self.agents
        rewards, terminations, truncations = (
            dict.fromkeys(agents, each) for each in (reward, docking, False)
        )
        return self.observations(), rewards, terminations, truncations, {agent: {} for agent in agents}


def main():
    rllib_configs.start_ray()
    config = (
        MADDPGConfig()
        .environment(Harbour)
        .training(hidden=(32, 32), batch_size=64, update_every=5, learning_starts=500, total_steps=5_000)
        .reporting(steps_per_iteration=1_000)
        .debugging(seed=0)
    )
    with tempfile.TemporaryDirectory() as storage:
        saving = tune.CheckpointConfig(checkpoint_at_end=True)
        run = tune.RunConfig(storage_path=storage, checkpoint_config=saving, verbose=0)
        result = tune.Tuner("maddpg", param_space=config, run_config=run).fit()[0]
        folder = Path(result.checkpoint.path) / "policies"
        policies = {agent: load_policy(folder / f"{agent}.npz") for agent in ("lookout", "pilot")}

    # The policy files play without Ray or torch.
    env, rng, misses = Harbour(), np.random.default_rng(0), []
    for episode in range(200):
        observations, _ = env.reset(seed=episode)
        while env.agents:
            observations, rewards, *_ = env.step(act(policies, observations, rng))
        misses.append(-10 * rewards["pilot"])
    print(f"With no flag, the pilot would miss the berth by 10. It misses by {np.mean(misses):.1f}")


if __name__ == "__main__":
    main()
