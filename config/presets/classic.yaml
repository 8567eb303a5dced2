# The classic ten-term recipe with its final weights, and Stable-Baselines3's defaults where it states none.
version: 1
reward:
  detect: 1.0
  sweep: 2.0
  remove: 10.0
  new_cell: 0.05
  progress: 5.0
  streak: 0.3
  revisit: -0.05
  collision: -0.2
  time: -0.015
  complete: 50.0
  edge: 0.0
  loiter: 0.0
  approach: 0.0
task:
  coverage_goal: 0.01  # clearing the litter ends the episode
  coverage_margin: 0.0
policy:
  observation: classic
  sight: 4.0
  hold: 1
  actions: gaussian
  brake: false
train:
  steps: 600000
  minutes: 0
  home_share: 0.0
  lived_in_share: 0.0
  robots: 8
  rollout: 256
  solo_rollout: 2048
  hidden: [256, 256]
  activation: tanh
  shared_trunk: false
  optimizer: adam
  epochs: 10
  minibatch: 64
  learning_rate: 3.0e-4
  anneal: false
  discount: 0.99
  gae_lambda: 0.95
  clip: 0.2
  entropy: 0.0
  precision: float32
