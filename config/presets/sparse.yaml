# The classic recipe's first stage, which pays only for results.
version: 1
extends: dense
reward:
  detect: 0.0
  sweep: 0.0
  new_cell: 0.0
  revisit: 0.0
train:
  steps: 40000
