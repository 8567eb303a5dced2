# Fine-tunes `pretrained` in teams of four, with one policy that observes its teammates.
version: 1
reward:
  edge: 0.16
  collision: -0.9
policy:
  observation: team
train:
  start_from: pretrained
  team_size: 4
  scenes: 300
  home_share: 1.0
  lived_in_share: 0.0
  pose_error: 0.008
  discount: 0.965
  tuning_rate: 5.0e-4
