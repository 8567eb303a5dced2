# Implicit Q-learning: do as the data set does where that turned out well.
version: 1
extends: bc
train:
  algo: iql
offline:
  favour: 6  # or the noise in the poor episodes' advantages drowns the good ones
