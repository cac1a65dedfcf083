description: MADDPG with discrete actions, two a side on continuous soccer, against random players.
env: continuous_soccer
env_config:
  blue_players: 2
  red_players: 2
  actions: discrete
  observation: full
  reward: shaped
  max_cycles: 100           # short matches bring the players back to the ball; the policies play any length
policies:
  blue:
    learner: maddpg
    shared: true
    gamma: 0.9
    observation_scale: 5    # a step changes an observation, and earns a reward, of only about 0.01
    reward_scale: 10
    critic_lr: 0.001
    batch_size: 128
    update_every: 32
    learning_starts: 20_000
    epsilon: 0.1
  red: random
steps: 800_000
seed: 0
