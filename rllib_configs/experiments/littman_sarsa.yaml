description: SARSA with 3-step returns in self-play on Littman's soccer.
env: littman_soccer
policies:
  all:
    learner: sarsa
    shared: true
    n_step: 3
    epsilon: 0.3
steps: 10_000_000
seed: 0
