# Behaviour cloning: do as the data set does.
version: 1
train:
  algo: bc
  minutes: 3
  minibatch: 1024
  learning_rate: 2.0e-3
