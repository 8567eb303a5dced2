"""How fast the robot may drive beside a keep-out zone. The lidar sees nothing there, so this goes by the pose."""

import math

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.maps.zones import Zones

SPEED_SHARES = np.array([1.0, 0.8, 0.6, 0.45, 0.3, 0.18, 0.08])  # that are tried
TICK = 0.025  # s between the poses that are checked
ROUNDING = 1e-5  # m


class ZoneGuard:
    def __init__(self, zones: Zones, robot: Robot, reaction: float) -> None:
        """`reaction` is the time until the gate can lower a speed that it has let pass, in seconds."""
        self.zones = zones
        self._robot = as_driven(robot)
        self._delay = robot.delay + robot.lag
        self._brakes_at = self._delay + reaction  # s from now
        self._horizon = self._brakes_at + robot.max_speed / self._robot.max_accel

    def safe_share(self, pose: Pose, present: tuple[float, float], wanted: tuple[float, float]) -> float:
        """Of the wanted speed, such that the body stops short of every zone. Both motions are (speed, turn).

        A body that is over an edge already may leave, but not go further in.
        """
        radius = self._robot.radius
        reach = radius + self._robot.max_speed * self._horizon
        (now,) = self.zones.clearance(np.array([pose[:2]]), reach)
        if now >= reach or not wanted[0]:
            return 1.0
        for share in SPEED_SHARES:
            way = self._way_to_a_stop(pose, present, (share * wanted[0], wanted[1]))
            if self.zones.clearance(way, radius).min() >= min(radius, now) - ROUNDING:
                return float(share)
        return 0.0

    def _way_to_a_stop(self, pose: Pose, present: tuple[float, float], command: tuple[float, float]) -> Floats:
        """[tick, xy] of a base that follows the command, and then brakes."""
        robot = self._robot
        times = (np.arange(math.ceil(self._horizon / TICK)) + 0.5) * TICK
        obeying = np.clip(times, self._delay, self._brakes_at) - self._delay
        speeds = _ramped(present[0], command[0], robot.max_accel * obeying)
        speeds = _ramped(speeds, 0.0, robot.max_accel * np.maximum(times - self._brakes_at, 0))
        turns = _ramped(present[1], command[1], robot.max_turn_accel * obeying)
        headings = pose[2] + (np.cumsum(turns) - turns / 2) * TICK
        steps = speeds[:, None] * TICK * np.column_stack([np.cos(headings), np.sin(headings)])
        return np.asarray(pose[:2] + np.cumsum(steps, axis=0))


def _ramped(start: Floats | float, end: float, most_change: Floats) -> Floats:
    return np.asarray(start + np.clip(end - start, -most_change, most_change))
