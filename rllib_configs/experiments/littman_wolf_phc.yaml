description: WoLF-PHC in self-play on Littman's soccer.
env: littman_soccer
policies:
  all:
    learner: wolf_phc
    shared: true
    epsilon: 0.1  # with much more, exploration does the mixing, and the policy itself turns pure
    alpha: {start: 0.5, power: 0.5, steps: 100, by: visit}
    delta: {start: 0.01, power: 1, steps: 300, by: visit}
    losing_factor: 4
steps: 10_000_000
seed: 0
