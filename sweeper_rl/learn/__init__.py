"""Training: the network, PPO, GRPO and early stopping. Start reading at `ppo.py`."""
