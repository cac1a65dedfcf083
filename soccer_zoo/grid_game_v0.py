"""`soccer_zoo/grid_game-v0` as a classic PettingZoo module."""
