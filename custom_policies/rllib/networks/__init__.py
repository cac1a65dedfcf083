"""What DQN and PPO share: the network, its update, self-play, and the base of their configs."""
