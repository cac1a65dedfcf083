"""RLlib's DQN on our line-ups and runners."""

from custom_policies.rllib.dqn.algorithm import DQN, DQNConfig

__all__ = ["DQN", "DQNConfig"]
