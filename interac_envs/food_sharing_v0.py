"""`interac_envs/food_sharing-v0` as a classic PettingZoo module."""

from interac_envs.food_sharing.task import food_sharing

env, parallel_env, raw_env = food_sharing.constructors
