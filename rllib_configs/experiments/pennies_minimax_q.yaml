description: Minimax-Q in self-play on matching pennies, from a biased start.
env: matrix_game
env_config: {game: matching_pennies}
policies:
  all:
    learner: minimax_q
    initial_policy: [0.9, 0.1]
steps: 100_000
seed: 0
