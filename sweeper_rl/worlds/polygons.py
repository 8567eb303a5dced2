"""Polygons on a scene's grid."""

import math
from collections.abc import Iterable

import numpy as np
import shapely

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.floor import BORDER, CELL, SIDE, fine_grid
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.scenario import Polygon


def fine_scene(scene: Scene) -> Scene:
    """The same free space at CELL size. Its floor has the same tiles, whatever is later drawn on it."""
    free, (x, y) = fine_grid(scene)
    spare = BORDER * SIDE - 1  # of the grid's margin; a scene keeps one pixel
    return Scene(free[spare:-spare, spare:-spare], CELL, (x + spare * CELL, y + spare * CELL))


def with_walls(scene: Scene, polygons: Iterable[Polygon | Floats]) -> Scene:
    """At CELL size, with these polygons drawn as walls."""
    fine = fine_scene(scene)
    free = fine.free.copy()
    for polygon in polygons:
        free &= ~pixels_under(fine, _thickened(shapely.Polygon(polygon)))
    return Scene(free, CELL, fine.origin)


def pixels_under(scene: Scene, shape: shapely.Geometry) -> Bools:
    """[row, column] of the pixels whose centres lie in a shape."""
    left, bottom, right, top = shape.bounds
    rows = _span(bottom - scene.origin[1], top - scene.origin[1], scene.resolution, scene.free.shape[0])
    columns = _span(left - scene.origin[0], right - scene.origin[0], scene.resolution, scene.free.shape[1])
    x = scene.origin[0] + (np.arange(columns.start, columns.stop) + 0.5) * scene.resolution
    y = scene.origin[1] + (np.arange(rows.start, rows.stop) + 0.5) * scene.resolution
    under = np.zeros(scene.free.shape, bool)
    under[rows, columns] = shapely.contains_xy(shape, x[None, :], y[:, None])
    return under


def is_free(scene: Scene, points: Floats) -> Bools:
    """For [point, xy]. Nothing off the scene is free."""
    pixels = np.floor((points - scene.origin) / scene.resolution)
    columns, rows = pixels.clip(0, np.array(scene.free.shape[::-1]) - 1).astype(int).T  # the rim is never free
    return np.asarray(scene.free[rows, columns])


def _span(low: float, high: float, resolution: float, count: int) -> slice:
    first, last = math.floor(low / resolution), math.ceil(high / resolution)
    return slice(min(max(first, 0), count), min(max(last, 0), count))


def _thickened(polygon: shapely.Polygon) -> shapely.Geometry:
    """Parts that are thinner than a cell, such as a door's leaf, could fall between the cells' centres."""
    thick = polygon.buffer(-CELL / 2, join_style="mitre").buffer(0.51 * CELL, join_style="mitre")
    return polygon.union(polygon.difference(thick).buffer(CELL / 2))
