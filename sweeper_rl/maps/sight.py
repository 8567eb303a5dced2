"""What one scan says about a place on the map: whether the lidar's beams pass right through it."""

import math

import numpy as np

from sweeper_rl.core.geometry import invert, moved
from sweeper_rl.core.scan import PlacedScan, smoothed
from sweeper_rl.core.types import Bools, Floats

DEGREES = 360
DOUBLINGS = 7  # of a fan of beams, from 1 degree wide to 64


class Sight:
    def __init__(self, scan: PlacedScan, lidar: tuple[float, float] = (0.0, 0.0)) -> None:
        """`lidar` is its place on the base."""
        offsets = smoothed(scan.points) - lidar
        x, y = moved(scan.pose, np.array(lidar)).tolist()
        self.place = x, y  # of the lidar
        self.robot_at = scan.pose[:2]
        self._pose = x, y, scan.pose[2]
        self.returns: Floats = moved(self._pose, offsets)  # [return, xy] on the map, in the order of the beams
        self.ranges: Floats = np.hypot(*offsets.T)

        degrees = np.round(_bearings(offsets)).astype(int) % DEGREES
        gaps = np.diff(np.unique(degrees))
        self._beam_spacing = float(np.median(gaps)) if len(gaps) else DEGREES
        # [k, degree]: the nearest return in the fan of 2**k degrees that starts there
        self._nearest = np.full((DOUBLINGS, DEGREES), np.inf)
        np.minimum.at(self._nearest[0], degrees, self.ranges)
        for k in range(1, DOUBLINGS):
            self._nearest[k] = np.minimum(self._nearest[k - 1], np.roll(self._nearest[k - 1], -(2 ** (k - 1))))

    def passes(self, places: Floats, width: float, depth: float, trust_silence: bool = True) -> Bools:
        """Whether every beam within `width` metres of each [place, xy] goes on for `depth` metres beyond it.

        Beams with no return may have found open space, or something dark. With `trust_silence` they count as passing,
        but only ahead of the robot, where the gate makes sure that the lidar is not blind.
        """
        offsets = moved(invert(self._pose), places)
        distances, bearings = np.hypot(*offsets.T), _bearings(offsets)
        half = np.maximum(np.degrees(np.arctan2(width, distances)), self._beam_spacing).clip(max=2 ** (DOUBLINGS - 2))
        first, last = np.round(bearings - half).astype(int), np.round(bearings + half).astype(int)
        k = np.log2(last - first + 1).astype(int)  # two fans of this size cover the beams, and overlap
        nearest = np.minimum(self._nearest[k, first % DEGREES], self._nearest[k, (last + 1 - 2**k) % DEGREES])
        is_known = np.isfinite(nearest) | (trust_silence & (offsets[:, 0] > 0))
        return np.asarray(is_known & (nearest > distances + depth))


def _bearings(offsets: Floats) -> Floats:
    return np.asarray(np.arctan2(offsets[:, 1], offsets[:, 0]) * (DEGREES / math.tau))
