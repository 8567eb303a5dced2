# The coarser observation of the -v0 environments, with the settings that suit it. It trains at a higher rate.
version: 1
policy:
  observation: map
train:
  robots: 512
  minibatch: 2048
  discount: 0.98
  gae_lambda: 0.75
