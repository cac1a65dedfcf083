description: WoLF-PHC in self-play on rock paper scissors, from a biased start.
env: matrix_game
env_config: {game: rock_paper_scissors}
policies:
  all:
    learner: wolf_phc
    initial_policy: [0.7, 0.2, 0.1]
    epsilon: 0.2
    alpha: {start: 0.01, power: 1, steps: 1_000_000}
    delta: {start: 2e-4, power: 1, steps: 10_000}
    losing_factor: 4
steps: 1_000_000
seed: 0
