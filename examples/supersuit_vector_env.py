"""Our soccer as a SuperSuit vector env, in which each player of each match is one Gymnasium env."""

import numpy as np
import supersuit

from soccer_zoo import continuous_soccer_v0

MATCHES, STEPS = 4, 500

env = continuous_soccer_v0.parallel_env(blue_players=2, red_players=2, reward="shaped", max_cycles=100)
env = supersuit.frame_stack_v2(env, 3)
env = supersuit.pettingzoo_env_to_vec_env_v1(env)
# With base_class="stable_baselines3", this is what Stable-Baselines3 trains on.
vector = supersuit.concat_vec_envs_v1(env, MATCHES, num_cpus=0, base_class="gymnasium")

rng = np.random.default_rng(0)
observations, _ = vector.reset(seed=0)
returns, endings = np.zeros(vector.num_envs), 0
for _ in range(STEPS):
    actions = rng.integers(vector.action_space.n, size=vector.num_envs)
    observations, rewards, terminated, truncated, _ = vector.step(actions)
    returns += rewards
    endings += np.count_nonzero(terminated | truncated)
vector.close()

print(f"{vector.num_envs} players, observations of shape {observations.shape}, {endings} episodes ended")
print("returns by match and player, which sum to zero:", returns.reshape(MATCHES, -1).round(2), sep="\n")
