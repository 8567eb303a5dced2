# GRPO that cuts hopeless rollouts, and has a critic complete every return.
version: 1
extends: grpo_plain
train:
  value_weight: 0.3
grpo:
  bootstrap: true
stopping:
  catastrophe: true
  cost_anomaly: true
  cost_limit: 6
  stalled: true
  patience: 0.7
  low_value: true
  group_rank: true
  last_share: 0.2
  group_gap: true
  gap: 0.9
  sureness: 0.6
  checks: 2
  completion: value
  value_penalty: 0.01
  warmup: 20
