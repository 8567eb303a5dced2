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
            rotation, shift = link.transform.rotation, link.transform.translation
            pose = np.eye(4)
            pose[:3, :3] = quat2mat((rotation.w, rotation.x, rotation.y, rotation.z))
            pose[:3, 3] = shift.x, shift.y, shift.z
            self.links[child] = link.header.frame_id.lstrip("/"), pose

    def pose_on_base(self, frame: str) -> Floats | None:
        """The frame's 4 x 4 pose, or None if no chain leads from it to the base."""
        frame = frame.lstrip("/")
        pose = np.eye(4)
        found = None
        for _ in range(len(self.links) + 1):  # bounded, as the links may form a loop
            if unprefixed(frame) == self._base or (found is None and unprefixed(frame) in BASE_FRAMES):
                found = pose
            if frame not in self.links:
                break
            frame, in_parent = self.links[frame]
            pose = in_parent @ pose
        return found

    def find(self, frame: str) -> Mount | None:
        """That pose, as seen from above."""
        pose = self.pose_on_base(frame)
        if pose is None:
            return None
        yaw = math.atan2(pose[1, 0], pose[0, 0])
        return Mount((pose[0, 3], pose[1, 3], yaw), flipped=bool(pose[2, 2] < 0))
