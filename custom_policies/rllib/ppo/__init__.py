"""RLlib's PPO on our line-ups and runners."""

from custom_policies.rllib.ppo.algorithm import PPO, PPOConfig

__all__ = ["PPO", "PPOConfig"]
