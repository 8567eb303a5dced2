# The network `team`, in two runs:
#   sweeper train --config team --steps 42000000 --out runs/first
#   sweeper train --config config/pretrained/team.yaml --train.start_from runs/first/policy.safetensors --out runs/team
version: 1
extends: team
train:
  steps: 56000000
  seed: 1
  scenes: 400
  team_spirit: 0.25
  tuning_rate: 1.0e-3
