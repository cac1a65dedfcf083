import copy

import numpy as np
import pytest

from custom_policies import DQNConfig, PPOConfig

TINY = {
    "dqn": (DQNConfig, {"hidden": (16,), "batch_size": 16, "learning_starts": 32, "update_every": 32}),
    "ppo": (PPOConfig, {"hidden": (16,), "batch_size": 128, "minibatch_size": 64, "num_epochs": 2}),
}


@pytest.fixture
def tiny():
    """Makes a config whose iterations of 128 steps take a moment."""

    def make(learner, env="littman_soccer", env_config=None, batched=True, **settings):
        config_type, small = TINY[learner]
        return (
            config_type()
            .environment(env, env_config=env_config or {})
            .training(**small | settings)
            .env_runners(batched=batched)
            .reporting(steps_per_iteration=128, exploitability=False)
            .debugging(seed=0, log_level="ERROR")
        )

    return make


@pytest.fixture
def build(ray_started):
    """Builds algorithms, and stops them after the test."""
    built = []

    def make(config):
        built.append(config.build_algo())
        return built[-1]

    yield make
    for algorithm in built:
        algorithm.stop()


@pytest.fixture
def weights():
    """All the numbers of a module's state, in one array."""

    def flat(module):
        return np.concatenate([np.ravel(value) for value in copy.deepcopy(module.get_state()).values()])

    return flat
