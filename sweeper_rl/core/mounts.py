"""Where a sensor sits on the base, from TF messages of rclpy or of a bag."""

import math
from typing import Any

import numpy as np
from transforms3d.quaternions import quat2mat

from sweeper_rl.core.scan import Mount
from sweeper_rl.core.types import Floats

BASE_FRAMES = "base_link", "base_footprint"


def unprefixed(frame: str) -> str:
    """Drivers in a namespace may put it before a frame's name, as in `robot1/odom`."""
    return frame.rpartition("/")[2]


class Mounts:
    def __init__(self, base_frame: str) -> None:
        self._base = unprefixed(base_frame)
        self._own = set[str]()
        self.links: dict[str, tuple[str, Floats]] = {}  # each frame's parent, and its 4 x 4 pose there

    def add(self, message: Any, shared: bool = False) -> None:
        """A `shared` topic may hold another robot's frames of the same names, so it never overrides our own."""
        for link in message.transforms:
            child = link.child_frame_id.lstrip("/")
            if shared and child in self._own:
                continue
            if not shared:
                self._own.add(child)
            q, at, pose = link.transform.rotation, link.transform.translation, np.eye(4)
            pose[:3, :3], pose[:3, 3] = quat2mat((q.w, q.x, q.y, q.z)), (at.x, at.y, at.z)
            self.links[child] = link.header.frame_id.lstrip("/"), pose

    def pose_on_base(self, frame: str) -> Floats | None:
        """The frame's 4 x 4 pose, or None if no chain leads from it to the base."""
        frame, pose, found = frame.lstrip("/"), np.eye(4), None
        for _ in range(len(self.links) + 1):
            if unprefixed(frame) == self._base or (found is None and unprefixed(frame) in BASE_FRAMES):
                found = pose
            if frame not in self.links:
                break
            frame, pose = self.links[frame][0], self.links[frame][1] @ pose
        return found

    def find(self, frame: str) -> Mount | None:
        """That pose, as seen from above."""
        if (pose := self.pose_on_base(frame)) is None:
            return None
        return Mount((pose[0, 3], pose[1, 3], math.atan2(pose[1, 0], pose[0, 0])), bool(pose[2, 2] < 0))
