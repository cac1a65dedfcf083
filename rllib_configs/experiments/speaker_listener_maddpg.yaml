description: MADDPG on mpe2's simple_speaker_listener, where one agent must tell the other where to go. Needs mpe2.
env: mpe2.simple_speaker_listener_v4
policies:
  all:
    learner: maddpg
    critic: central     # local is independent DDPG
    gamma: 0.85
steps: 200_000
seed: 0
