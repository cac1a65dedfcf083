"""`soccer_zoo/grid_game-v0` as a classic PettingZoo module."""

from soccer_zoo.core.registry import register_game
from soccer_zoo.small.grid_game import GridGame

env, parallel_env, raw_env = register_game(GridGame)
