"""A small foreign env with a known optimum."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

LOW, HIGH = np.array([[0.1], [-30.0]]), np.array([[0.7], [10.0]])


class Errands(ParallelEnv):
    """Each agent is paid up to 1 a step for answering its own cue.

    `picker` names its cue, counted from 1, and terminates after two steps. `aimer` aims at a quarter or
    three quarters of its range, and is truncated after four. With `spying`, `aimer` is paid for picker's
    cue instead, which it cannot see.
    """

    def __init__(self, fault=None, spying=False):
        self.metadata = {"name": "errands"}
        self.possible_agents = ["picker", "aimer"]
        self.fault, self.spying = fault, spying

    def observation_space(self, agent):
        return spaces.Box(0, 1, (3,) if agent == "picker" else (1, 1))

    def action_space(self, agent):
        return spaces.Discrete(3, start=1) if agent == "picker" else spaces.Box(LOW, HIGH, dtype=np.float64)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.clock = list(self.possible_agents), 0
        return self.cues(), {agent: {} for agent in self.agents}

    def cues(self):
        self.number, self.side = self.rng.integers(3), self.rng.integers(2)
        seen = {"picker": np.eye(3, dtype=np.float32)[self.number], "aimer": np.float32([[self.side]])}
        if self.fault == "observation":
            seen["aimer"][:] = np.nan
        if self.fault == "shape":
            seen["picker"] = seen["picker"][:2]
        return {agent: seen[agent] for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        assert all(action in self.action_space(agent) for agent, action in actions.items())
        miss = (actions["aimer"] - LOW) / (HIGH - LOW) - (0.25 + 0.5 * self.side)
        paid = {
            "picker": float(actions.get("picker") == self.number + 1),
            "aimer": 1 - 2 * np.abs(miss).mean(),
        }
        if self.spying:
            paid["aimer"] = float(self.number) if "picker" in actions else 0.0
        paid["aimer"] = {"reward": np.nan, "huge": 1e30}.get(self.fault, paid["aimer"])
        self.clock += 1
        agents, observations = self.agents, self.cues()
        terminations = {agent: agent == "picker" and self.clock == 2 for agent in agents}
        truncations = dict.fromkeys(agents, self.clock == 4)
        self.agents = [agent for agent in agents if not (terminations[agent] or truncations[agent])]
        rewards = {agent: paid[agent] for agent in agents}
        return observations, rewards, terminations, truncations, {agent: {} for agent in agents}
