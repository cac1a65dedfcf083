"""`soccer_zoo/greenwald_soccer-v0` as a classic PettingZoo module."""
