description: Minimax-Q in self-play on rock paper scissors, from a biased start.
env: matrix_game
env_config: {game: rock_paper_scissors}
policies:
  all:
    learner: minimax_q
    initial_policy: [0.7, 0.2, 0.1]
steps: 100_000
seed: 0
