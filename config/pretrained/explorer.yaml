# The network `explorer`: sweeper train --config config/pretrained/explorer.yaml --out runs/explorer
version: 1
extends: explorer
train:
  steps: 60000000
  home_share: 0.85
  goals: [0.95, 0.95, 0.96, 0.99]
  bases: 10
  bases_share: 0.25
  threads: 1
  checkpoint_seconds: 240
