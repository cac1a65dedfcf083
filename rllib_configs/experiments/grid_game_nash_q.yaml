description: Nash-Q in self-play on Hu and Wellman's first grid game.
env: grid_game
env_config: {layout: 1}
policies:
  all:
    learner: nash_q
    gamma: 0.99
    epsilon: 1.0  # it learns off-policy, from random play
steps: 200_000
seed: 0
