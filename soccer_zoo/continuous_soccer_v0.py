"""`soccer_zoo/continuous_soccer-v0` as a classic PettingZoo module."""
