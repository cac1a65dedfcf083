"""`interac_envs/key_and_chest-v0` as a classic PettingZoo module."""

from interac_envs.key_and_chest.task import key_and_chest

env, parallel_env, raw_env = key_and_chest.constructors
