# The shipped policy: sweeper train --config config/pretrained/config.yaml --out runs/pretrained
version: 1
reward:
  collision: -0.6
train:
  steps: 330000000
  scenes: 1500
  home_share: 0.2
  rollout: 32
  minibatch: 4096
  learning_rate: 3.0e-3
  discount: 0.985
  gae_lambda: 0.8
  threads: 1
  checkpoint_seconds: 120
