# The classic recipe's second stage: guidance, with the first cooldown, but no cost of time or contact.
version: 1
extends: classic
reward:
  progress: 0.0
  streak: 0.0
  collision: 0.0
  time: 0.0
task:
  detect_cooldown: 3.0
train:
  steps: 120000
