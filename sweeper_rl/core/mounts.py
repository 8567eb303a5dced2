"""Where a sensor sits on the base, from TF messages of rclpy or of a bag."""

import math
from typing import Any

import numpy as np
from transforms3d.quaternions import quat2mat

from sweeper_rl.core.scan import Mount
from sweeper_rl.core.types import Floats

BASE_FRAMES = "base_link", "base_footprint"


class Mounts:
    def __init__(self, base_frame: str) -> None:
        self._base = base_frame
        self.links: dict[str, tuple[str, Floats]] = {}  # each frame's parent, and its 4 x 4 pose there

    def add(self, message: Any) -> None:
        for link in message.transforms:
            q, at, pose = link.transform.rotation, link.transform.translation, np.eye(4)
            pose[:3, :3], pose[:3, 3] = quat2mat((q.w, q.x, q.y, q.z)), (at.x, at.y, at.z)
            self.links[link.child_frame_id.lstrip("/")] = link.header.frame_id.lstrip("/"), pose

    def find(self, frame: str) -> Mount | None:
        """None if no chain leads from the frame to the base."""
        frame, pose, found = frame.lstrip("/"), np.eye(4), None
        for _ in range(len(self.links) + 1):
            if frame == self._base or (found is None and frame.rpartition("/")[2] in BASE_FRAMES):
                found = Mount((pose[0, 3], pose[1, 3], math.atan2(pose[1, 0], pose[0, 0])), bool(pose[2, 2] < 0))
            if frame not in self.links:
                break
            frame, pose = self.links[frame][0], self.links[frame][1] @ pose
        return found
