# policy.safetensors, for the -v0 environments: sweeper train --config config/pretrained/config.yaml --out runs/map
version: 1
extends: map
reward:
  collision: -0.7
task:
  time_allowance: 2.5  # or most experience would be of the last slivers
train:
  steps: 330000000
  scenes: 1000
  home_share: 0.25
  lived_in_share: 0
  rollout: 32
  minibatch: 2730
  learning_rate: 3.0e-3
  discount: 0.985
  gae_lambda: 0.8
  threads: 1
  checkpoint_seconds: 120
