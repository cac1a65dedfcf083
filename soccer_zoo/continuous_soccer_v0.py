"""`soccer_zoo/continuous_soccer-v0` as a classic PettingZoo module."""

from soccer_zoo.continuous.game import ContinuousSoccer
from soccer_zoo.core.registry import register_game

env, parallel_env, raw_env = register_game(ContinuousSoccer)
