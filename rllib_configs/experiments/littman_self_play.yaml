description: PPO against a pool of its own frozen snapshots on Littman's soccer.
env: littman_soccer
policies:
  all:
    learner: ppo
    self_play: {snapshot_every: 40_000, pool_size: 10}
    lr: {start: 0.003, end: 0.0003}
    entropy_coeff: 0.04   # a policy that does not mix is easy to exploit
steps: 1_228_800          # 300 batches
seed: 0
