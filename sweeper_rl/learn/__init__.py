"""Training: networks, PPO, checkpoints and the run folder."""
