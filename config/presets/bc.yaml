# Behaviour cloning: do as the data set does.
version: 1
train:
  algo: bc
  minutes: 3
  optimizer: adam  # Muon learns a small data set by heart
  minibatch: 1024
  learning_rate: 2.0e-3
