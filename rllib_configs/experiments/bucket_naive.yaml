description: A bucket brigade with no payment, in which the agent at the well learns nothing.
env: bucket_exchange
env_config: {agents: 2, layout: rooms, length: 3, observation: local}
policies:
  all:
    learner: interac_naive
    gamma: 0.95
    alpha: {power: 0.5, by: visit}
    alpha_scale: {start: 1, end: 0.02}
    epsilon: {start: 0.3, end: 0}
steps: 300_000          # rounds
seed: 0
