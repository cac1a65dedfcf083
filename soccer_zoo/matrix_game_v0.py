"""`soccer_zoo/matrix_game-v0` as a classic PettingZoo module."""

from soccer_zoo.core.registry import register_game
from soccer_zoo.small.matrix import MatrixGame

env, parallel_env, raw_env = register_game(MatrixGame)
