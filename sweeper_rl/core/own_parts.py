"""A lidar sees the robot's own posts and cables. Those returns are no obstacle."""

import math

import numpy as np

from sweeper_rl.core.types import Floats

BEARINGS = 360
NOISE = 0.03  # m by which a return may stray into the body, or out of it
MOSTLY = 0.6  # share of a bearing's returns; a wall that touches the body puts at most half inside it
MEMORY = 100  # returns for each bearing


class OwnParts:
    """Learns at which bearings the returns lie inside the body. Depth alone would not tell a post from a wall."""

    def __init__(self, radius: float) -> None:
        self._radius = radius
        self._returns, self._inside = np.zeros(BEARINGS), np.zeros(BEARINGS)

    def remove(self, points: Floats) -> Floats:
        """Take one scan's [return, xy] in the base frame, and give back what is not the robot."""
        beyond = np.hypot(*points.T) - self._radius
        bearings = np.round(np.arctan2(points[:, 1], points[:, 0]) / math.tau * BEARINGS).astype(int) % BEARINGS
        self._returns += np.bincount(bearings, minlength=BEARINGS)
        self._inside += np.bincount(bearings[beyond < 0], minlength=BEARINGS)
        fading = MEMORY / np.maximum(self._returns, MEMORY)
        self._returns *= fading
        self._inside *= fading

        on_part = self._inside > MOSTLY * self._returns
        on_part |= np.roll(on_part, 1) | np.roll(on_part, -1)  # a part's edge is hit by only some scans
        return np.asarray(points[beyond > np.where(on_part[bearings], NOISE, -NOISE)])
