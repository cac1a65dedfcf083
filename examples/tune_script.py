"""A plain Tune search with our config classes: which learning rate suits DQN on a small pitch?"""

import tempfile
from pathlib import Path

from ray import tune

import rllib_configs
from custom_policies import DQNConfig, play_matches
from soccer_zoo.core.registry import make_game

rllib_configs.start_ray()

PITCH = {"height": 3, "width": 4}
config = (
    DQNConfig()
    .environment("littman_soccer", env_config=PITCH)
    .players(red="random")
    .training(lr=tune.grid_search([1e-5, 3e-3]), hidden=[32], epsilon=0.3, total_steps=10_000)
    .debugging(seed=0, log_level="ERROR")
)

with tempfile.TemporaryDirectory() as folder:
    results = tune.Tuner(
        "dqn",
        param_space=config,
        # RLlib's episode_return_mean adds both players' returns, so here it is always 0.
        tune_config=tune.TuneConfig(metric="return/blue_0", mode="max"),
        run_config=tune.RunConfig(
            storage_path=folder, verbose=0, checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=True)
        ),
    ).fit()
    if results.errors:
        raise results.errors[0]
    best = results.get_best_result()
    # Every checkpoint holds policy files, which play without Ray.
    policy_file = Path(best.checkpoint.path) / "policies" / "blue_0.npz"
    record = play_matches(make_game("littman_soccer", **PITCH), [policy_file, "random"]).record

print(f"best lr: {best.config['learner_settings']['lr']}; against random: {record}")
