# GRPO as the write-up on early stopping means it: each rollout is a whole episode, and only results are paid.
version: 1
extends: classic_tuned
reward:
  detect: 0.0
  sweep: 0.0
  remove: 1.0
  new_cell: 0.0
  progress: 0.0
  streak: 0.0
  revisit: 0.0
  collision: 0.0
  time: 0.0
  complete: 3.0
policy:
  actions: menu
train:
  algo: grpo
  steps: 4000000
  robots: 128
  shared_trunk: true
  optimizer: muon
  precision: auto
  epochs: 1
  minibatch: 2048
  learning_rate: 3.0e-3
  discount: 0.9
  entropy: 0.02
grpo:
  groups: 16
  horizon: 0
  scale: batch
