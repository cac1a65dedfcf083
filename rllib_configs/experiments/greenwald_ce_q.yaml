description: Utilitarian CE-Q in self-play on Greenwald and Hall's soccer.
env: greenwald_soccer
policies:
  all:
    learner: ce_q
    objective: utilitarian
    epsilon: 0.5
    alpha: {power: 1, steps: 5, by: visit}
steps: 1_000_000
seed: 0
