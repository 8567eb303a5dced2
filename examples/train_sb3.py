"""Train Stable-Baselines3's PPO on the twin, for so many decisions.

python examples/train_sb3.py 500000 model.zip
sweeper eval --policy model.zip --out runs/sb3
"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

import sweeper_rl

decisions, out = int(sys.argv[1]), sys.argv[2]
env = VecMonitor(sweeper_rl.make_sb3_env(num_envs=64, changes={"train.scenes": 32}))
model = PPO("MlpPolicy", env, n_steps=32, batch_size=512, n_epochs=4, gamma=0.96, verbose=1)
model.learn(decisions, log_interval=20)
model.save(out)
