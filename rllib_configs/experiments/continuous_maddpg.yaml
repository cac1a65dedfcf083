description: MADDPG with continuous actions, two a side on continuous soccer, against random players.
env: continuous_soccer
env_config:
  blue_players: 2
  red_players: 2
  actions: continuous
  observation: full
  reward: shaped
  max_cycles: 150           # short matches bring the players back to the ball; the policies play any length
policies:
  blue:
    learner: maddpg
    shared: true
    gamma: 0.95
    observation_scale: 10   # a step changes an observation, and earns a reward, of only about 0.01
    reward_scale: 10
    actor_lr: 0.0005
    critic_lr: 0.001
    output_penalty: 0.01
    batch_size: 128
    update_every: 32
    learning_starts: 20_000
    noise_scale: 0.5
    epsilon: 0.2
  red: random
steps: 1_400_000
seed: 0
