"""Planar poses. x is forward, y is left, and yaw turns counter-clockwise."""

import math

import numpy as np

from sweeper_rl.core.types import Floats, Pose


def wrap(angle: float) -> float:
    return math.remainder(angle, math.tau)


def compose(first: Pose, second: Pose) -> Pose:
    """`second`, which is given in the frame of `first`, in the frame that `first` is given in."""
    cos, sin = math.cos(first[2]), math.sin(first[2])
    x, y, yaw = second
    return first[0] + cos * x - sin * y, first[1] + sin * x + cos * y, wrap(first[2] + yaw)


def invert(pose: Pose) -> Pose:
    return compose((0.0, 0.0, -pose[2]), (-pose[0], -pose[1], 0.0))


def between(start: Pose, end: Pose) -> Pose:
    """`end` as seen from `start`."""
    return compose(invert(start), end)


def advance(pose: Pose, travel: float, turned: float) -> Pose:
    """Along a short arc."""
    return compose(pose, (travel * math.cos(turned / 2), travel * math.sin(turned / 2), turned))


def moved(pose: Pose, points: Floats) -> Floats:
    """[point, xy] in the frame of `pose`, in the frame that `pose` is given in."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]) + pose[:2])
