"""MADDPG (Lowe et al. 2017) as an RLlib algorithm."""

from custom_policies.rllib.maddpg.algorithm import MADDPG, MADDPGConfig

__all__ = ["MADDPG", "MADDPGConfig"]
