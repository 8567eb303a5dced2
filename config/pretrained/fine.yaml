# The network `pretrained`: sweeper train --config config/pretrained/fine.yaml --out runs/pretrained
version: 1
reward:
  edge: 0.16
  collision: -0.9
policy:
  observation: fine
train:
  steps: 130000000
  scenes: 700
  home_share: 0.6
  swept_share: 0.1
  goals: [0.95, 0.95, 0.96, 0.99]
  bases: 20
  pose_error: 0.008
  robots: 1024
  minibatch: 4096
  hidden: [512, 256, 256]
  learning_rate: 3.0e-3
  discount: 0.965
  gae_lambda: 0.6
  threads: 1
  checkpoint_seconds: 240
