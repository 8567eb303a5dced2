# Fine-tunes `pretrained` in homes that it has no map of, with an observation that shows the frontiers.
version: 1
reward:
  edge: 0.16
  collision: -0.9
policy:
  observation: frontier
train:
  start_from: pretrained
  unmapped: true
  robots: 512
  rollout: 32
  scenes: 512
  home_share: 1.0
  lived_in_share: 0.0
  pose_error: 0.008
  discount: 0.965
  tuning_rate: 5.0e-4
