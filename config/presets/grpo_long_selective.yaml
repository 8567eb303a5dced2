# The same, but a rollout that has removed no litter for 15 s is cut.
version: 1
extends: grpo_long
stopping:
  stalled: true
  patience: 0.05
  grace: 0.02
  penalty: 0.001
