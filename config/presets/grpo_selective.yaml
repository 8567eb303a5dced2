# GRPO that cuts hopeless rollouts.
version: 1
train:
  algo: grpo
stopping:
  catastrophe: true
  cost_anomaly: true
  stalled: true
  low_value: true
  group_rank: true
  group_gap: true
  completion: value
