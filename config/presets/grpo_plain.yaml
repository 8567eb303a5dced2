# GRPO with no critic, in which every rollout runs to its horizon.
version: 1
extends: map
train:
  algo: grpo
  learning_rate: 0.01
  discount: 0.85
  entropy: 0.05
