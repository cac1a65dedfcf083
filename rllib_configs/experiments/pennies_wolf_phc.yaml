description: WoLF-PHC in self-play on matching pennies, from a biased start.
env: matrix_game
env_config: {game: matching_pennies}
policies:
  all:
    learner: wolf_phc
    initial_policy: [0.9, 0.1]
    epsilon: 0.2
    alpha: {start: 0.01, power: 1, steps: 1_000_000}
    delta: {start: 2e-4, power: 1, steps: 10_000}
    losing_factor: 4
steps: 1_000_000
seed: 0
