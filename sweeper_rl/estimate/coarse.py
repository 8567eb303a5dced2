"""A simulated localiser as poor as Nav2's AMCL: its error, its bias and how seldom it speaks.

The figures were fitted to Jazzy's filter under config/amcl.yaml, as docs/benchmarks.md tells.
"""

import math

import numpy as np

from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.particles import has_moved

BIAS = -0.5  # of the map's pixel, along both axes: AMCL takes a pixel's corner for its centre
SCATTER = np.array([0.042, 0.042, 0.04])  # m, m and rad
PERSISTENCE = 0.97  # of the scatter, from one pose to the next


class CoarseLocaliser:
    def __init__(self, resolution: float, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._bias = BIAS * resolution * np.array([1, 1, 0])
        self._scatter = SCATTER * self._random.standard_normal(3)
        self._spoke_at: Pose | None = None  # by odometry

    def update(self, odometry: Pose, truth: Pose) -> Pose | None:
        """None unless the robot has moved enough since the last pose."""
        if self._spoke_at and not has_moved(self._spoke_at, odometry):
            return None
        self._spoke_at = odometry
        fresh = SCATTER * self._random.standard_normal(3)
        self._scatter = PERSISTENCE * self._scatter + math.sqrt(1 - PERSISTENCE**2) * fresh
        x, y, yaw = (truth + self._bias + self._scatter).tolist()
        return x, y, yaw
