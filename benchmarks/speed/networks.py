"""DQN and PPO on Littman's soccer: the batched path, and RLlib's stock runner and buffer.

Both sides of a pair have the same network, update schedule and gradient step.
"""

import time
from typing import Any

import torch

import rllib_configs
from custom_policies import DQNConfig, PPOConfig

SECONDS = 6.0
STOCK_ENVS = 16  # several times as fast as its default of one
STEPS_PER_ITERATION = {True: 16_384, False: 1_024}  # by whether the path is batched


def _steps_per_second(config: Any, batched: bool) -> float:
    torch.set_num_threads(1)
    rllib_configs.start_ray()
    algorithm = (
        config.environment("littman_soccer")
        .players(red="random")
        .env_runners(batched=batched, **({} if batched else {"num_envs_per_env_runner": STOCK_ENVS}))
        .reporting(steps_per_iteration=STEPS_PER_ITERATION[batched], exploitability=False)
        .debugging(seed=0, log_level="ERROR")
        .build_algo()
    )
    first = algorithm.train()["env_steps"]
    steps, start = first, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        steps = algorithm.train()["env_steps"]
    algorithm.stop()
    return (steps - first) / elapsed


def _dqn_config() -> DQNConfig:
    return DQNConfig().training(hidden=(64, 64), batch_size=256, update_every=128, learning_starts=256)


def _ppo_config() -> PPOConfig:
    return PPOConfig().training(hidden=(64, 64), batch_size=2048, minibatch_size=512, num_epochs=4)


def dqn() -> float:
    return _steps_per_second(_dqn_config(), batched=True)


def dqn_stock() -> float:
    return _steps_per_second(_dqn_config(), batched=False)


def ppo() -> float:
    return _steps_per_second(_ppo_config(), batched=True)


def ppo_stock() -> float:
    return _steps_per_second(_ppo_config(), batched=False)
