description: DQN against a random player on continuous soccer, one against one.
env: continuous_soccer
env_config:
  observation: full     # with the ball's velocity
  reward: shaped
  max_cycles: 200       # more kick-offs than the usual 500 steps give
policies:
  blue:
    learner: dqn
    input_scale: 5      # a kick is decided by offsets of a few hundredths
    gamma: 0.97
    n_step: 3
    lr: {start: 0.002, end: 0.0002}
    epsilon: {start: 1.0, end: 0.05, steps: 300_000}
    buffer_size: 500_000
    batch_size: 256
    update_every: 128
    target_update_every: 10_000
  red: random
steps: 3_000_000
seed: 0
rllib:
  num_envs_per_env_runner: 128
