description: PHC in self-play on Littman's soccer.
env: littman_soccer
policies:
  all:
    learner: phc
    shared: true
    epsilon: 0.3
steps: 10_000_000
seed: 0
