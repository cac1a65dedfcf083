description: An ASHA search for the Minimax-Q settings of least exploitability.
env: littman_soccer
policies:
  all:
    learner: minimax_q
    shared: true
    alpha: {power: 0.7, by: visit}
steps: 2_000_000
seed: 0
search:
  metric: exploitability
  mode: min
  scheduler: asha
  samples: 8
  space:
    policies.all.epsilon: {uniform: [0.1, 0.9]}
    policies.all.alpha.power: {uniform: [0.5, 0.9]}
