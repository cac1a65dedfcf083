description: DQN against a random player on Littman's soccer.
env: littman_soccer
policies:
  blue:
    learner: dqn
    hidden: [64, 64]
    lr: 0.001
    epsilon: {start: 1.0, end: 0.1, steps: 40_000}
    batch_size: 128
    update_every: 32
  red: random
steps: 200_000
seed: 0
