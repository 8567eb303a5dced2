"""A map as a lidar should find it: how far each point is from a wall, and whether a scan contradicts a pose."""

import numpy as np
from scipy import ndimage

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.maps.distance import signed_distance
from sweeper_rl.maps.scene import Scene

EXPLAINED = 0.12  # m from a mapped wall, which is more than a localiser's error
BEAMS = 60
SIGHT = 4.0  # m
DEEP = 0.3  # m that a beam must run on past a wall, to count as going through it
LEAST_EXPLAINED = 0.3  # share of the returns
RIM = 0.3  # m of solid wall around the map, so that a return just beyond its edge has a distance too
OFF_THE_MAP = -1.0  # m


class Walls:
    def __init__(self, scene: Scene) -> None:
        rim = round(RIM / scene.resolution)
        free = np.pad(scene.free, rim)
        self._field = signed_distance(free, scene.resolution).astype(np.float32)
        self._resolution = scene.resolution
        self._first_centre = [corner + (0.5 - rim) * scene.resolution for corner in scene.origin]

    def distance(self, x: Floats, y: Floats) -> Floats:
        """To the nearest wall's face: negative inside a wall, and far so off the map."""
        columns = (x - self._first_centre[0]) / self._resolution
        rows = (y - self._first_centre[1]) / self._resolution
        return np.asarray(ndimage.map_coordinates(self._field, [rows, columns], float, order=1, cval=OFF_THE_MAP))

    def distance_and_slope(self, points: Floats) -> tuple[Floats, Floats]:
        """For [point, xy] on the map. The [point, xy] slope leads from the wall out onto the floor."""
        step = self._resolution / 4
        around = points + step * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])[:, None]
        here, east, west, north, south = self.distance(around[..., 0], around[..., 1])
        return here, np.column_stack([east - west, north - south]) / (2 * step)

    def unexplained(self, pose: Pose, points: Floats) -> Floats:
        """The base-frame points that lie near no wall's face: on open floor, or where furniture used to stand."""
        return np.asarray(points[np.abs(self.distance(*moved(pose, points).T)) > EXPLAINED])

    def contradict(self, pose: Pose, points: Floats, through_share: float) -> bool:
        """People and furniture only shorten beams. A wrong pose also sends them through walls."""
        points = points[:: max(len(points) // BEAMS, 1)]
        if not len(points):
            return False
        lengths, along = np.hypot(*points.T), np.arange(0, SIGHT, self._resolution)
        x, y = np.moveaxis(moved(pose, along[:, None, None] * points / lengths[:, None]), -1, 0)
        through = ((self.distance(x, y) < 0) & (along[:, None] < lengths - DEEP)).any(axis=0)
        explained = np.abs(self.distance(*moved(pose, points).T)) < EXPLAINED + 0.03 * lengths
        return bool(through.sum() > through_share * explained.sum() or explained.mean() < LEAST_EXPLAINED)
