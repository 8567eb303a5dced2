"""The walls where the lidar has found them. Matched to the map alone, the pose shares the nearest wall's error."""

import math

import numpy as np

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Array, Floats, Ints, Pose
from sweeper_rl.estimate.overlap import apart
from sweeper_rl.estimate.walls import Walls

PATCH = 0.25  # m
FACINGS = 4  # so that the two faces of a thin wall are learnt apart
MOST_OFFSET = 0.05  # m; a return further from a mapped wall is of something else
LEAST_OFFSET = 0.006  # m; less may be the pose's own error, which would then feed on itself
NEW_VIEW = 0.05  # m or rad from the last scan that was learnt from
MAP_WORTH = 3.0  # scans that found a patch just where it is mapped
MEMORY = 30.0  # scans


class LearntWalls:
    """Each patch of wall has an offset toward the floor, and is drawn back toward its mapped place.

    So an error that all the offsets share fades, and the pose settles where the map as a whole has it.
    """

    def __init__(self, mapped: Walls) -> None:
        self.mapped = mapped
        left, right, bottom, top = mapped.extent
        self._corner = complex(left, bottom)
        self._shape = math.ceil((top - bottom) / PATCH), math.ceil((right - left) / PATCH), FACINGS
        self._sums, self._scans = np.zeros((2, math.prod(self._shape)), np.float32)
        self._learnt_at: Pose | None = None

    def distance_and_slope(self, points: Array) -> tuple[Floats, Array]:
        """As `Walls` has it."""
        distances, slopes = self.mapped.distance_and_slope(points)
        patches = self._patches(points, slopes)
        offsets = self._sums[patches] / (self._scans[patches] + MAP_WORTH)
        return distances - np.where(np.abs(offsets) > LEAST_OFFSET, offsets, 0.0), slopes

    def learn(self, scan: PlacedScan) -> None:
        if self._learnt_at and apart(self._learnt_at, scan.pose) < NEW_VIEW:
            return
        self._learnt_at = scan.pose
        ends = moved(*scan) @ (1, 1j)
        offsets, slopes = self.mapped.distance_and_slope(ends)
        faces_lidar = ((ends - complex(*scan.pose[:2])).conj() * slopes).real < 0
        on_wall = faces_lidar & (np.abs(offsets) < MOST_OFFSET)
        seen, patch, returns = np.unique(self._patches(ends, slopes)[on_wall], return_inverse=True, return_counts=True)
        kept = MEMORY / np.maximum(self._scans[seen], MEMORY)
        self._sums[seen] = kept * self._sums[seen] + np.bincount(patch, offsets[on_wall]) / returns
        self._scans[seen] = kept * self._scans[seen] + 1

    def _patches(self, points: Array, slopes: Array) -> Ints:
        places = (points - self._corner) / PATCH
        facings = np.rint(np.angle(slopes) * FACINGS / math.tau).astype(int) % FACINGS
        indices = places.imag.astype(int), places.real.astype(int), facings
        return np.asarray(np.ravel_multi_index(indices, self._shape, mode="clip"))
