"""What a world is asked to play, and what it offers."""

from dataclasses import dataclass
from typing import Protocol

from sweeper_rl.core.types import Bools, Floats, Pose, Records
from sweeper_rl.worlds.props import Props


@dataclass(frozen=True, eq=False)
class Episode:
    site: int  # index into the sites that the world and the task were built with
    start: Pose
    litter: Floats  # [piece, xy]
    seed: int  # of the dynamics and the noise, so that an episode is the same in any slot of any batch


class World(Protocol):
    """A batch of robots. A real robot is a batch of one."""

    frames: Records  # [robot, step]: the latest held action. The last step always has a scan and detections.
    truth: Floats  # [robot, step, (x, y, yaw, contact)], for evaluation alone
    bodies: Records  # each robot's hidden state, likewise
    props: Props  # of each site's scenario; set it before a reset
    situations: Records  # [robot, step]: how that scenario stood after each step, for evaluation alone

    def reset(self, slot: int, episode: Episode) -> None:
        """Start an episode, and fill that robot's last frame."""

    def step(self, commands: Floats, active: Bools) -> None:
        """Hold [robot, (speed, turn)] for every step of `frames`. Inactive robots cost nothing."""

    def close(self) -> None: ...
