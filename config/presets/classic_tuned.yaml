# The classic recipe, with other choices where its write-up states none. The observation, terms, layers and budget stay.
version: 1
extends: classic
policy:
  rescaled: true
  sight: 1.5
  hold: 5
  sampled: true
train:
  robots: 32
  rollout: 32
  discount: 0.95  # per decision, so about 0.99 per step
  activation: relu
  anneal: true
