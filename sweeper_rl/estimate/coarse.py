"""A simulated localiser as poor as Nav2's AMCL: its error, its bias and how seldom it speaks.

The figures were fitted to Jazzy's filter under config/amcl.yaml, as docs/benchmarks.md tells.
"""

import math

import numpy as np

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.overlap import apart
from sweeper_rl.estimate.particles import has_moved

BIAS = -0.5  # of the map's pixel, along both axes: AMCL takes a pixel's corner for its centre
SCATTER = np.array([0.042, 0.042, 0.04])  # m, m and rad
PERSISTENCE = 0.97  # of the scatter, from one pose to the next
CATCHES = 0.5  # m or rad: its particles find a robot that is this near to where they expect it


class CoarseLocaliser:
    """Like AMCL, it cannot find a robot that was carried: it follows odometry until it is given a pose."""

    def __init__(self, resolution: float, seed: int, knows_start: bool = True) -> None:
        self._random = np.random.default_rng(seed)
        self._bias = BIAS * resolution * np.array([1, 1, 0])
        self._scatter = SCATTER * self._random.standard_normal(3)
        self._spoke_at: Pose | None = None  # by odometry
        self._has_pose = knows_start
        self._correction: Pose | None = None  # the odometry frame on the map, as it believes; None for the true start

    def set_pose(self, pose: Pose, odometry: Pose) -> None:
        self._has_pose, self._spoke_at = True, None
        self._correction = compose(pose, invert(odometry))

    def update(self, odometry: Pose, truth: Pose) -> Pose | None:
        """None unless the robot has moved enough since the last pose."""
        if not self._has_pose:
            return None
        expected = compose(self._correction, odometry) if self._correction else truth
        believed = truth if apart(expected, truth) < CATCHES else expected
        self._correction = compose(believed, invert(odometry))
        if self._spoke_at and not has_moved(self._spoke_at, odometry):
            return None
        self._spoke_at = odometry
        fresh = SCATTER * self._random.standard_normal(3)
        self._scatter = PERSISTENCE * self._scatter + math.sqrt(1 - PERSISTENCE**2) * fresh
        x, y, yaw = (believed + self._bias + self._scatter).tolist()
        return x, y, yaw
