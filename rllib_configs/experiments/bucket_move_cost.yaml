description: Ten firefighters who pay for every move, so that the price of water must reach the well.
env: bucket_exchange
env_config: {agents: 10, move_cost: 0.01, max_cycles: 1000}
policies:
  all:
    learner: interac_transfer
    gamma: 0.99         # with this and the larger share, the price falls less at each hop
    giver_share: 0.8
    initial_value: 1    # worth the cost of exploring
steps: 400_000          # rounds
seed: 0
rllib: {num_envs_per_env_runner: 16}
