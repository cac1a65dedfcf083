description: Friend-Q on Greenwald and Hall's soccer, where it waits for its opponent's help.
env: greenwald_soccer
policies:
  all:
    learner: friend_q
    epsilon: 1.0
steps: 200_000
seed: 0
