"""A map as a lidar should find it: how far each point is from a wall, and whether a scan contradicts a pose."""

import numpy as np
from scipy import ndimage

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Pose
from sweeper_rl.maps.distance import signed_distance
from sweeper_rl.maps.scene import Scene

EXPLAINED = 0.12  # m from a mapped wall, which is more than a localiser's error
BEAMS = 60
SIGHT = 4.0  # m
DEEP = 0.3  # m that a beam must run on past a wall, to count as going through it
LEAST_STRIDE = 0.04  # m between the places at which a beam is looked at
LEAST_EXPLAINED = 0.3  # share of the returns
RIM = 0.3  # m of solid wall around the map, so that a return just beyond its edge has a distance too
OFF_THE_MAP = -1.0  # m


class Walls:
    def __init__(self, scene: Scene) -> None:
        rim = round(RIM / scene.resolution)
        free = np.pad(scene.free, rim)
        corner = scene.origin[0] - rim * scene.resolution, scene.origin[1] - rim * scene.resolution
        self._use_field(signed_distance(free, scene.resolution), scene.resolution, corner, OFF_THE_MAP)
        self.extent = scene.extent

    def _use_field(self, metres: Floats, resolution: float, origin: tuple[float, float], off_the_map: float) -> None:
        self._field = metres.astype(np.float32)
        self._resolution, self._off_the_map = resolution, off_the_map
        self._first_centre = [corner + resolution / 2 for corner in origin]
        self._slope_steps = resolution / 4 * np.array([0, 1, -1, 1j, -1j])[:, None]

    def distance(self, x: Floats, y: Floats) -> Floats:
        """To the nearest wall's face: negative inside a wall, and far so off the map."""
        columns = (x - self._first_centre[0]) / self._resolution
        rows = (y - self._first_centre[1]) / self._resolution
        return np.asarray(ndimage.map_coordinates(self._field, [rows, columns], float, order=1, cval=self._off_the_map))

    def distance_and_slope(self, points: Array) -> tuple[Floats, Array]:
        """For places on the map, as x + iy. The slope, in the same form, leads from the wall out onto the floor."""
        around = points + self._slope_steps
        here, east, west, north, south = self.distance(around.real, around.imag)
        return here, (east - west + 1j * (north - south)) * (2 / self._resolution)

    def unexplained(self, pose: Pose, points: Floats) -> Floats:
        """The base-frame points that lie near no wall's face: on open floor, or where furniture used to stand."""
        return np.asarray(points[np.abs(self.distance(*moved(pose, points).T)) > EXPLAINED])

    def crossed(self, pose: Pose, points: Floats) -> Bools:
        """Whether the beam to each base-frame point passes through a mapped wall."""
        beams = np.exp(1j * pose[2]) * (points @ (1, 1j))
        lengths = np.abs(beams)
        along = np.arange(0, min(lengths.max(initial=0), SIGHT), max(self._resolution, LEAST_STRIDE))[:, None]
        places = complex(*pose[:2]) - complex(*self._first_centre) + along * (beams / lengths)
        rows, columns = (np.rint(axis / self._resolution).astype(int) for axis in (places.imag, places.real))
        pixels = np.ravel_multi_index((rows, columns), self._field.shape, mode="clip")
        return np.asarray((self._stop_beams(pixels) & (along < lengths - DEEP)).any(axis=0))

    def _stop_beams(self, pixels: Ints) -> Bools:
        """By their flat indices."""
        return np.asarray(self._field.take(pixels) < 0)

    def contradict(self, pose: Pose, points: Floats, through_share: float) -> bool:
        """People and new furniture only shorten beams. A wrong pose also sends them through walls, to end on nothing.

        A beam that ends on a wall speaks for the pose even if it crosses another, which may be furniture that has gone.
        """
        points = points[:: max(len(points) // BEAMS, 1)]
        if not len(points):
            return False
        explained = np.abs(self.distance(*moved(pose, points).T)) < EXPLAINED + 0.03 * np.hypot(*points.T)
        through = self.crossed(pose, points[~explained])
        return bool(through.sum() > through_share * explained.sum() or explained.mean() < LEAST_EXPLAINED)
