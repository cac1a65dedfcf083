description: Minimax-Q and DQN learn against each other in one run on Littman's soccer.
env: littman_soccer
policies:
  blue:
    learner: minimax_q
    epsilon: 0.3
  red:
    learner: dqn
    epsilon: {start: 1.0, end: 0.3, steps: 100_000}
    update_every: 64
steps: 500_000
seed: 0
