"""Teach a differential-drive robot to sweep floors. Importing this registers the Gymnasium environments."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweeper_rl import registration as _registration

if TYPE_CHECKING:
    from sweeper_rl.drivers.policy_file import Network
    from sweeper_rl.env.parallel import SweeperTeamEnv
    from sweeper_rl.env.sb3 import SweeperVecEnv

__version__ = "1.1.0"

_registration.register_environments()


def load_policy(path: str | Path) -> "Network":
    """Read a policy file. Its `act(observations)` gives actions, with numpy alone."""
    from sweeper_rl.drivers import policy_file

    return policy_file.load_policy(path)


def make_sb3_env(
    num_envs: int = 1,
    config: str | None = None,
    robot: str | None = None,
    changes: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
) -> "SweeperVecEnv":
    """`SweeperTwin-v1` as a vector environment of Stable-Baselines3."""
    from sweeper_rl.env.sb3 import SweeperVecEnv

    return SweeperVecEnv(num_envs, config, robot, changes, render_mode)


def make_team_env(
    robots: int = 2,
    config: str | None = None,
    robot: str | None = None,
    changes: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
) -> "SweeperTeamEnv":
    """A team in the twin, as a parallel environment of PettingZoo."""
    from sweeper_rl.errors import explained

    with explained():
        from sweeper_rl.env.parallel import SweeperTeamEnv

    return SweeperTeamEnv(robots, config, robot, changes, render_mode)


def observation_parts(config: str | None = None) -> dict[str, slice]:
    """Where each part lies in the observation of a preset or config file: `observations[:, parts["speed"]]`."""
    from sweeper_rl.config.load import load_config
    from sweeper_rl.task.observation import columns

    return columns(load_config(config).policy)
