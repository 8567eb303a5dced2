"""Teach a differential-drive robot to sweep floors. Importing this registers the Gymnasium environments."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sweeper_rl.drivers.policy_file import Network

__version__ = "1.0.0"

if find_spec("gymnasium"):  # neither a robot nor the Python that runs `ros2 launch` needs it
    import gymnasium

    gymnasium.register(
        "SweeperTwin-v0",
        entry_point="sweeper_rl.env.gym:SweeperTwinEnv",
        vector_entry_point="sweeper_rl.env.gym:SweeperTwinVectorEnv",
    )
    gymnasium.register("SweeperBullet-v0", entry_point="sweeper_rl.env.gym:SweeperBulletEnv")


def load_policy(path: str | Path) -> "Network":
    """Read a policy file. Its `act(observations)` gives actions, with numpy alone."""
    from sweeper_rl.drivers import policy_file

    return policy_file.load_policy(path)
