# GRPO with no critic, in which every rollout runs to its horizon.
version: 1
train:
  algo: grpo
