description: Minimax-Q that plans on a model estimated from its own matches.
env: littman_soccer
policies:
  all:
    learner: minimax_q
    planning: true
    shared: true
    epsilon: 0.3
steps: 1_000_000
seed: 0
