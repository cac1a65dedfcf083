"""`interac_envs/bucket_exchange-v0` as a classic PettingZoo module."""

from interac_envs.bucket_exchange.task import bucket_exchange

env, parallel_env, raw_env = bucket_exchange.constructors
