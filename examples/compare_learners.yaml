description: Minimax-Q, WoLF-PHC and DQN in self-play on a 5 × 7 pitch.
env: littman_soccer
env_config: {height: 5, width: 7}
policies:
  all: {learner: minimax_q, shared: true}
steps: 300_000
seed: [0, 1, 2, 3, 4]
search:
  metric: exploitability
  space:
    policies.all.learner: {grid_search: [minimax_q, wolf_phc, dqn]}
