"""The map that a job drives by, in three layers: the walls, the owner's zones, and what the sensors have found.

Localisation reads only the walls as mapped. Walls and zones decide what counts as floor. Findings only steer the
robot, so floor behind a shut door still counts as unswept, and they can be taken back.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from sweeper_rl.core.geometry import invert, moved, wrap
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Bools, Floats, Ints
from sweeper_rl.maps.floor import CELL, TILE, Floor
from sweeper_rl.maps.measured_walls import MeasuredWalls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.window import Window

INFLUENCE = 0.7  # m around an obstacle, within which it lowers the clearance
BUMPS = 20  # remembered
CLEARING_RANGE = 2.0  # m
CLEARING_WIDTH = 0.05  # m to each side of an obstacle, within which every beam must pass it
CLEARING_DEPTH = 0.15  # m by which they must pass it


class Obstacle(NamedTuple):
    x: float
    y: float
    margin: float  # m by which the robot keeps further off it than off a wall


class LayeredMap:
    """Arrays are [row, column] over cells. Each layer has a revision, which counts its changes."""

    def __init__(self, mapped: Scene) -> None:
        self.walls = MeasuredWalls(mapped)
        self.origin, self._shape = self.walls.origin, self.walls.free.shape

        self._zones: dict[str, Bools] = {}
        self.zone_clearance: Floats | None = None
        self.zones_revision = 0

        self.obstacles: list[Obstacle] = []  # seen by the lidar
        self._bumps: deque[Obstacle] = deque(maxlen=BUMPS)
        self._closed_ways: list[int] = []  # tiles that the robot could not get through
        self.findings_revision = 0

        self._clearance, self._clearance_revision = self.walls.clearance, 0

    # Zones.

    def set_zone(self, name: str, polygon: Floats) -> None:
        """No part of the body may enter this [corner, xy] polygon."""
        image = Image.new("1", self._shape[::-1])
        corners = (np.asarray(polygon) - self.origin) / CELL - 0.5
        ImageDraw.Draw(image).polygon(np.round(corners).ravel().tolist(), fill=1)
        self._zones[name] = np.asarray(image)
        self._measure_zones()

    def remove_zone(self, name: str) -> None:
        del self._zones[name]
        self._measure_zones()

    def _measure_zones(self) -> None:
        self.zones_revision += 1
        self.zone_clearance = None
        inside = np.any(list(self._zones.values()), axis=0)
        if inside.any():
            cells = ndimage.distance_transform_edt(~inside)
            self.zone_clearance = (np.maximum(cells - 0.5, 0) * CELL).astype(np.float32)

    # Findings.

    def add_obstacle(self, obstacle: Obstacle) -> None:
        self.obstacles.append(obstacle)
        self.findings_revision += 1

    def add_bump(self, x: float, y: float) -> None:
        """It moves a wall by millimetres, so it closes no way."""
        self._bumps.append(Obstacle(x, y, 0.0))
        self.findings_revision += 1

    def close_way(self, tiles: Ints) -> None:
        self._closed_ways += tiles.tolist()
        self.findings_revision += 1

    def take_back_unseen(self, scan: PlacedScan) -> None:
        """Forget the obstacles that this scan's beams pass right through."""
        if not self.obstacles:
            return
        places = moved(invert(scan.pose), np.array(self.obstacles)[:, :2])
        remaining = [x for x, place in zip(self.obstacles, places, strict=True) if not _is_passed(place, scan.points)]
        if len(remaining) < len(self.obstacles):
            self.obstacles = remaining
            self.findings_revision += 1

    def take_back_findings(self) -> None:
        self.obstacles, self._closed_ways = [], []
        self._bumps.clear()
        self.findings_revision += 1

    # The layers together.

    @property
    def floor_revision(self) -> int:
        """Of the layers that decide what is floor."""
        return self.walls.revision + self.zones_revision

    @property
    def revision(self) -> int:
        return self.floor_revision + self.findings_revision

    @property
    def free(self) -> Bools:
        """Neither wall nor zone."""
        return self.walls.free if self.zone_clearance is None else self.walls.free & (self.zone_clearance > 0)

    @property
    def clearance(self) -> Floats:
        """Metres to the nearest thing in any layer."""
        if self._clearance_revision != self.revision:
            self._clearance, self._clearance_revision = self._joined_clearance(), self.revision
        return self._clearance

    def clearance_at(self, x: float, y: float) -> float:
        return float(self.clearance[self._window_at(x, y, 0.0)].item())

    def closed_tiles(self, floor: Floor, radius: float) -> Ints:
        """Flat indices of the tiles that a body of this radius should not be routed through."""
        closed, indices = list(self._closed_ways), np.arange(floor.bits.size).reshape(floor.bits.shape)
        for obstacle in self.obstacles:
            reach = radius + obstacle.margin
            tiles = self._window_at(obstacle.x, obstacle.y, reach).coarser(round(TILE / CELL))
            distances = np.linalg.norm(floor.nodes[tiles] - (obstacle.x, obstacle.y), axis=-1)
            closed += indices[tiles][distances < reach].tolist()
        return np.array(closed, int)

    def scene_around(self, x: float, y: float, reach: float) -> Scene:
        """Walls, zones and obstacles, all as walls, for a simulator."""
        window = self._window_at(x, y, reach)
        corner = self.origin[0] + window.columns.start * CELL, self.origin[1] + window.rows.start * CELL
        return Scene.from_grid(self.clearance[window] > 0, CELL, corner)

    def _joined_clearance(self) -> Floats:
        marks = [*self.obstacles, *self._bumps]
        if self.zone_clearance is None and not marks:
            return self.walls.clearance
        joined = self.walls.clearance.copy()
        if self.zone_clearance is not None:
            np.minimum(joined, self.zone_clearance, out=joined)
        for mark in marks:
            window = self._window_at(mark.x, mark.y, INFLUENCE)
            rows, columns = np.ogrid[window]
            dx = self.origin[0] + (columns + 0.5) * CELL - mark.x
            dy = self.origin[1] + (rows + 0.5) * CELL - mark.y
            joined[window] = np.minimum(joined[window], np.hypot(dx, dy) - mark.margin)
        return joined

    def _window_at(self, x: float, y: float, reach: float) -> Window:
        row = min(max(int((y - self.origin[1]) / CELL), 0), self._shape[0] - 1)
        column = min(max(int((x - self.origin[0]) / CELL), 0), self._shape[1] - 1)
        return Window(slice(row, row + 1), slice(column, column + 1)).grown(math.ceil(reach / CELL), self._shape)


def _is_passed(place: Floats, points: Floats) -> bool:
    """Both are in the base frame."""
    distance = math.hypot(*place)
    if not CLEARING_WIDTH < distance < CLEARING_RANGE:
        return False
    bearing = wrap(math.atan2(place[1], place[0]))
    along, across = moved(invert((0.0, 0.0, bearing)), points).T
    toward_it = (along > 0) & (np.abs(across) * distance < CLEARING_WIDTH * along)
    return bool(toward_it.any() and along[toward_it].min() > distance + CLEARING_DEPTH)
