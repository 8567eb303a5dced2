"""Teach a differential-drive robot to sweep floors. Importing this registers the Gymnasium environments."""

from importlib.util import find_spec

__version__ = "0.1.0"

if find_spec("gymnasium"):  # neither a robot nor the Python that runs `ros2 launch` needs it
    import gymnasium

    gymnasium.register(
        "SweeperTwin-v0",
        entry_point="sweeper_rl.env.gym:SweeperTwinEnv",
        vector_entry_point="sweeper_rl.env.gym:SweeperTwinVectorEnv",
    )
    gymnasium.register("SweeperBullet-v0", entry_point="sweeper_rl.env.gym:SweeperBulletEnv")
