# Implicit Q-learning: do as the data set does where that turned out well.
version: 1
extends: bc
train:
  algo: iql
