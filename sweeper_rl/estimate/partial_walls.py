"""A live map as a lidar should find it. Unknown space is no wall, and a return there says nothing of the pose."""

import math

import numpy as np

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Bools, Floats, Ints, Pose
from sweeper_rl.estimate.walls import BEAMS, EXPLAINED, LEAST_STRIDE, Walls
from sweeper_rl.maps.clearance import near_distance
from sweeper_rl.maps.live_map import UNKNOWN, LiveMap, grown
from sweeper_rl.maps.window import Window

THICKNESS = 0.15  # m of unknown space behind a wall's face, which is taken to be solid
EXACT_WITHIN = 0.3  # m of a face
NEAR_THE_FLOOR = 0.08  # m
FEWEST_RETURNS = 20  # in known space, to tell anything from
AROUND_THE_ROBOT = 5.0  # m


class PartialWalls(Walls):
    def __init__(self, live: LiveMap) -> None:
        rim = math.ceil(EXACT_WITHIN / live.resolution)
        x, y = (corner - rim * live.resolution for corner in live.origin)
        live = LiveMap(np.pad(live.pixels, rim, constant_values=UNKNOWN), live.resolution, (x, y))
        solid = ~live.free & grown(live.occupied, round(THICKNESS / live.resolution))
        field = near_distance(~solid, Window.whole(solid), rim) * live.resolution
        self._use_field(field, live.resolution, live.origin, off_the_map=EXACT_WITHIN)
        self._seen_walls = solid & grown(live.occupied, math.ceil(LEAST_STRIDE / 2 / live.resolution))
        self._grid, self._is_known = live.grid, grown(live.free, math.ceil(NEAR_THE_FLOOR / live.resolution))
        left, bottom, right, top = live.bounds
        self.extent = left, right, bottom, top

    @classmethod
    def around(cls, live: LiveMap, pose: Pose) -> "PartialWalls":
        """Of the robot's surroundings alone, so that the cost does not grow with the map."""
        return cls(live.part(live.grid.around(*pose[:2], AROUND_THE_ROBOT)))

    def in_known_space(self, pose: Pose, points: Floats) -> Floats:
        """Those of the base-frame points."""
        return np.asarray(points[self._is_known[self._grid.holding(moved(pose, points))]])

    def contradict(self, pose: Pose, points: Floats, through_share: float) -> bool:
        """Only beams that go through known walls do. A room that is new to the map explains few returns."""
        points = points[:: max(len(points) // BEAMS, 1)]
        explained = np.abs(self.distance(*moved(pose, points).T)) < EXPLAINED + 0.03 * np.hypot(*points.T)
        through = self.crossed(pose, points[~explained])
        return bool(through.sum() > through_share * max(explained.sum(), BEAMS / 2))

    def _stop_beams(self, pixels: Ints) -> Bools:
        """Not the unknown space beside a wall. On a mapper's first map, that would blow a chair leg up into a wall."""
        return np.asarray(self._seen_walls.take(pixels))
