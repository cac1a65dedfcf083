description: MADDPG on mpe2's simple_spread, where three agents cover three landmarks. Needs mpe2.
env: mpe2.simple_spread_v4
policies:
  all:
    learner: maddpg
    critic: central     # local is independent DDPG
    gamma: 0.85
steps: 150_000
seed: 0
