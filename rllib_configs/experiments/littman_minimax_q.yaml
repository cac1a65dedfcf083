description: Minimax-Q in self-play on Littman's soccer.
env: littman_soccer
policies:
  all:
    learner: minimax_q
    shared: true  # one table learns from both colours
    gamma: 0.9
    epsilon: 0.4
    alpha: {power: 1, steps: 10, by: visit}  # 1 / (1 + visits / 10)
steps: 10_000_000
seed: 0
