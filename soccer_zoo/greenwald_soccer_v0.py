"""`soccer_zoo/greenwald_soccer-v0` as a classic PettingZoo module."""

from soccer_zoo.core.registry import register_game
from soccer_zoo.grid.greenwald import GreenwaldSoccer

env, parallel_env, raw_env = register_game(GreenwaldSoccer)
