"""Any game as a PettingZoo `AECEnv`: agents name their actions in turn, and the last one plays them all."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from soccer_zoo.core.errors import InputError
from soccer_zoo.core.game import Game
from soccer_zoo.core.parallel import GameParallelEnv


class GameAECEnv(AECEnv):
    # PettingZoo's own conversion walks every agent on every turn; this does constant work per turn.

    def __init__(self, game: Game, render_mode: str | None = None) -> None:
        self.game = game
        for name in game.env_methods:
            setattr(self, name, getattr(game, name))
        self._match = match = GameParallelEnv(game, render_mode)
        self.metadata = match.metadata
        self.render_mode = render_mode
        self.possible_agents = match.possible_agents
        self.max_cycles = match.max_cycles
        self.state_space = match.state_space
        self.observation_spaces = match.observation_spaces
        self.action_spaces = match.action_spaces
        self.agents: list[str] = []
        self._observations: dict[str, Any] = {}

    @property
    def np_random(self) -> np.random.Generator:
        return self._match.np_random

    def observation_space(self, agent: str) -> spaces.Space:
        return self._match.observation_space(agent)

    def action_space(self, agent: str) -> spaces.Space:
        return self._match.action_space(agent)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._observations, self.infos = self._match.reset(seed, options)
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._named: dict[str, Any] = {}

    def observe(self, agent: str) -> Any:
        if not self._observations:
            raise InputError("call reset() before observe()")
        return self._observations[self._match.known(agent)]

    def step(self, action: Any) -> None:
        if not self.agents:
            raise InputError("no match is running: call reset()")
        agent = self.agent_selection
        if not self._match.agents:
            self._leave(agent, action)
            return
        seat = len(self._named)
        self._match.check_action(seat, action)
        self._named[agent] = action if isinstance(action, int | np.integer) else copy.copy(action)
        if seat + 1 < len(self.agents):
            self._cumulative_rewards[agent] = 0.0
            if seat == 0:
                self.rewards = dict.fromkeys(self.agents, 0.0)
            self.agent_selection = self.agents[seat + 1]
            return
        outcome = self._match.step(self._named)
        self._observations, self.rewards, self.terminations, self.truncations, self.infos = outcome
        self._cumulative_rewards = self.rewards.copy()
        self._named = {}
        self.agent_selection = self.agents[0]

    def _leave(self, agent: str, action: Any) -> None:
        if action is not None:
            raise InputError(f"the match is over, so the only action for {agent} is None, not {action!r}")
        if len(self.agents) == len(self.possible_agents):
            self.rewards = dict.fromkeys(self.agents, 0.0)
        for table in self.rewards, self._cumulative_rewards, self.terminations, self.truncations, self.infos:
            del table[agent]
        del self.agents[0]
        if self.agents:
            self.agent_selection = self.agents[0]

    def state(self) -> np.ndarray:
        return self._match.state()

    def render(self) -> np.ndarray | str | None:
        return self._match.render()

    def close(self) -> None:
        self._match.close()
