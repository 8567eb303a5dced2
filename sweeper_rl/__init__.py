"""Teach a differential-drive robot to sweep floors. Importing this registers the Gymnasium environments."""

import gymnasium

__version__ = "0.1.0"

gymnasium.register(
    "SweeperTwin-v0",
    entry_point="sweeper_rl.env.gym:SweeperTwinEnv",
    vector_entry_point="sweeper_rl.env.gym:SweeperTwinVectorEnv",
)
gymnasium.register("SweeperBullet-v0", entry_point="sweeper_rl.env.gym:SweeperBulletEnv")
