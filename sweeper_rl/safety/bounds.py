"""What the owner's places mean to the gate: zones to keep out of, and a dock that the robot may touch."""

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.maps.places import Dock
from sweeper_rl.maps.zones import Zones
from sweeper_rl.safety.zone_guard import ZoneGuard

LANE = 0.8, 0.12, 0.5  # m before the dock, m to its side, and rad, within which the robot is lining up
DOCKING_SPEED = 0.15  # m/s, at the most
DOCK_WIDTH = 0.6  # m, of the widest that is expected
DOCK_REACHES_OUT = 0.04  # m over the place of a docked body, as it seems from a pose that is a little off


class Bounds:
    def __init__(self, zones: Zones, dock: Dock | None, robot: Robot, reaction: float) -> None:
        self._guard, self._dock, self._radius = ZoneGuard(zones, robot, reaction), dock, robot.radius
        self.pose: Pose | None = None  # on the map
        self.motion = 0.0, 0.0  # (speed, turn) by odometry

    @property
    def needs_a_pose(self) -> bool:
        return self.pose is None and bool(self._guard.zones)

    @property
    def zone(self) -> str:
        """That the robot is in."""
        return self._guard.zones.entered_at(*self.pose[:2], self._radius) if self.pose else ""

    @property
    def is_on_the_dock(self) -> bool:
        return bool(self._dock and self.pose and self._dock.holds(self.pose))

    def safe_share(self, wanted: tuple[float, float]) -> float:
        """Of the wanted speed."""
        return self._guard.safe_share(self.pose, self.motion, wanted) if self.pose and self._guard.zones else 1.0

    def but_the_dock(self, points: Floats) -> Floats:
        """Base-frame points, less those of a dock that the robot is lining up with. It need not be on the map."""
        if not (self._dock and self.pose) or self.motion[0] > DOCKING_SPEED:
            return points
        offset = self._dock.offset(self.pose)
        if (np.abs(offset) > LANE).any():
            return points
        ahead, aside = moved(offset, points).T
        is_clear_of_the_body = np.hypot(ahead, aside) > self._radius - DOCK_REACHES_OUT
        return np.asarray(points[~((ahead > 0) & (np.abs(aside) < DOCK_WIDTH / 2) & is_clear_of_the_body)])
