description: A bucket brigade in which each agent pays its neighbour for water.
env: bucket_exchange
env_config: {agents: 2, layout: rooms, length: 3, observation: local}
policies:
  all:
    learner: interac_transfer
    gamma: 0.95
    giver_share: 0.5
    alpha: {power: 0.5, by: visit}
    alpha_scale: {start: 1, end: 0.02}
    epsilon: {start: 0.3, end: 0}
    initial_value: 0.1
steps: 600_000          # rounds
seed: 0
