# GRPO with no critic, in which every rollout runs to its horizon.
version: 1
train:
  algo: grpo
  learning_rate: 0.006
  discount: 0.92
  entropy: 0.01
grpo:
  horizon: 24
  scale: batch
