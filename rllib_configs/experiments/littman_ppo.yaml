description: PPO against a random player on Littman's soccer.
env: littman_soccer
policies:
  blue:
    learner: ppo
    hidden: [64, 64]
    lr: 0.003
    batch_size: 4096
    entropy_coeff: {start: 0.01, end: 0.0}
  red: random
steps: 409_600          # 100 batches
seed: 0
