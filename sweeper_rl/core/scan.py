"""From a lidar's message, as any driver writes it, to points in the base frame."""

from typing import Any, NamedTuple

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Floats, Pose

OWN_PARTS = 0.7  # share of the body's radius within which a return cannot be a wall
ONE_SURFACE = 0.06  # m between neighbouring returns, at most
LEAST_VALID = 0.1  # share of the beams; a scan with fewer returns is blind


class Mount(NamedTuple):
    pose: Pose
    flipped: bool

    def to_base(self, points: Floats) -> Floats:
        return moved(self.pose, points * (1, -1) if self.flipped else points)


class PlacedScan(NamedTuple):
    pose: Pose  # of the base, on the map
    points: Floats  # [return, xy] in the base frame


def lidar_mount(robot: Robot) -> Mount:
    return Mount((robot.lidar_x, robot.lidar_y, robot.lidar_yaw), robot.lidar_flipped)


def scan_points(ranges: Floats, bearings: Floats) -> Floats:
    """[return, xy] for the valid beams. Drivers write a missing return as 0, NaN or infinity."""
    valid = np.isfinite(ranges) & (ranges > 0) & np.isfinite(bearings)
    return np.column_stack([ranges[valid] * np.cos(bearings[valid]), ranges[valid] * np.sin(bearings[valid])])


def read_scan(message: Any) -> Floats:
    """[return, xy] in the lidar's frame, from a LaserScan of rclpy or of a bag."""
    ranges = np.array(message.ranges, float)
    ranges[(ranges < message.range_min) | (ranges > message.range_max)] = np.nan
    return scan_points(ranges, message.angle_min + message.angle_increment * np.arange(len(ranges)))


def beyond_body(points: Floats, radius: float) -> Floats:
    """For scan matching, which can spare a wall that touches the robot."""
    return np.asarray(points[np.hypot(*points.T) > radius])


def smoothed(points: Floats) -> Floats:
    """Each [return, xy] averaged with its two neighbours in the scan, where all three lie on one surface."""
    before, after = np.roll(points, 1, axis=0), np.roll(points, -1, axis=0)
    on_one_surface = np.maximum(np.hypot(*(points - before).T), np.hypot(*(points - after).T)) < ONE_SURFACE
    return np.asarray(np.where(on_one_surface[:, None], (before + points + after) / 3, points))


def is_blind(returns: int, beams: int) -> bool:
    """Some drivers write every failure as infinity, so an empty scan never means open floor."""
    return returns < max(LEAST_VALID * beams, 10)
