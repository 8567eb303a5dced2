"""A map as a lidar should find it: which returns it explains, and whether a scan belies the pose."""

import numpy as np
from scipy import ndimage

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.scene import Scene
from sweeper_rl.core.types import Floats, Pose

EXPLAINED = 0.12  # m from a mapped wall, which is more than a localiser's error
BEAMS = 60
SIGHT = 4.0  # m
DEEP = 0.3  # m that a beam must run on past a wall, to count as going through it
LEAST_EXPLAINED = 0.3  # share of the returns


class Walls:
    def __init__(self, scene: Scene) -> None:
        inside, outside = ndimage.distance_transform_edt(scene.free), ndimage.distance_transform_edt(~scene.free)
        self._scene, self._field = scene, np.where(scene.free, inside - 0.5, 0.5 - outside) * scene.resolution

    def distance(self, x: Floats, y: Floats) -> Floats:
        """To the nearest wall's face: negative inside a wall, and far so off the map."""
        rows, columns = (
            (at - corner) / self._scene.resolution - 0.5
            for at, corner in zip((y, x), self._scene.origin[::-1], strict=True)
        )
        return np.asarray(ndimage.map_coordinates(self._field, [rows, columns], order=1, cval=-1.0))

    def unexplained(self, pose: Pose, points: Floats) -> Floats:
        """The base-frame points that lie on what the map calls open floor."""
        return np.asarray(points[self.distance(*moved(pose, points).T) > EXPLAINED])

    def belie(self, pose: Pose, points: Floats, through_share: float) -> bool:
        """People and furniture only shorten beams. A wrong pose also sends them through walls."""
        points = points[:: max(len(points) // BEAMS, 1)]
        if not len(points):
            return False
        lengths, along = np.hypot(*points.T), np.arange(0, SIGHT, self._scene.resolution)
        x, y = np.moveaxis(moved(pose, along[:, None, None] * points / lengths[:, None]), -1, 0)
        through = ((self.distance(x, y) < 0) & (along[:, None] < lengths - DEEP)).any(axis=0)
        explained = np.abs(self.distance(*moved(pose, points).T)) < EXPLAINED + 0.03 * lengths
        return bool(through.sum() > through_share * explained.sum() or explained.mean() < LEAST_EXPLAINED)
