description: Minimax-Q in self-play on Greenwald and Hall's soccer.
env: greenwald_soccer
policies:
  all:
    learner: minimax_q
    epsilon: 0.5
    alpha: {power: 1, steps: 3, by: visit}
steps: 4_000_000
seed: 0
