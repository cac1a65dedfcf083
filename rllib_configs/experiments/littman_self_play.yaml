description: PPO against a pool of its own frozen snapshots on Littman's soccer.
env: littman_soccer
policies:
  all:
    learner: ppo
    self_play: {snapshot_every: 4096, pool_size: 2}   # against older snapshots, it chases their faults in circles
    lr: {start: 0.003, end: 0.0003}
    lambda_: 0.7
    entropy_coeff: 0.03   # a policy that does not mix is easy to exploit
steps: 1_228_800          # 300 batches
seed: 0
