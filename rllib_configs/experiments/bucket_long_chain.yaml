description: A brigade of a hundred firefighters; it takes a few minutes.
env: bucket_exchange
env_config:
  agents: 100
  max_cycles: 1_000_000_000   # no restart, which would empty the chain; follow reward_per_round
policies:
  all:
    learner: interac_transfer
    gamma: 0.98
    giver_share: 0.75
    initial_value: 0.01
    epsilon: {start: 0.6, end: 0.15}    # until the price reaches the well, only chance brings water
    alpha: {power: 0.25, by: visit}
    alpha_scale: {end: 0}
steps: 1_200_000        # rounds
seed: 0
