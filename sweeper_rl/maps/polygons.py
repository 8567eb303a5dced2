"""Polygons on a scene's grid."""

from collections.abc import Iterable

import numpy as np
import shapely
from shapely.ops import polylabel

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.entries import Corners
from sweeper_rl.maps.floor import BORDER, CELL, SIDE, fine_grid
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.window import Window


def fine_scene(scene: Scene) -> Scene:
    """The same free space at CELL size. Its floor has the same tiles, whatever is later drawn on it."""
    free, (x, y) = fine_grid(scene)
    spare = BORDER * SIDE - 1  # of the grid's margin; a scene keeps one pixel
    return Scene(free[spare:-spare, spare:-spare], CELL, (x + spare * CELL, y + spare * CELL))


def with_walls(scene: Scene, polygons: Iterable[Corners | Floats | shapely.Geometry]) -> Scene:
    """At CELL size, with these polygons drawn as walls."""
    fine = fine_scene(scene)
    free, cells = fine.free.copy(), Cells(fine.origin, fine.free.shape)
    for polygon in polygons:
        shape = thickened(polygon if isinstance(polygon, shapely.Geometry) else shapely.Polygon(polygon))
        window = cells.covering(shape.bounds)
        free[window] &= ~cells_under(shape, cells, window)
    return Scene(free, CELL, fine.origin)


def pixels_under(scene: Scene, shape: shapely.Geometry) -> Bools:
    """[row, column] of the pixels whose centres lie in a shape."""
    pixels = Cells(scene.origin, scene.free.shape, scene.resolution)
    window = pixels.covering(shape.bounds)
    under = np.zeros(scene.free.shape, bool)
    under[window] = cells_under(shape, pixels, window)
    return under


def cells_under(shape: shapely.Geometry, cells: Cells, window: Window) -> Bools:
    """[row, column] over a window: the cells whose centres lie in a shape."""
    rows, columns = np.ogrid[window]
    x, y = cells.origin[0] + (columns + 0.5) * cells.side, cells.origin[1] + (rows + 0.5) * cells.side
    shapely.prepare(shape)
    return np.asarray(shapely.contains_xy(shape, x, y))


def shape_of_pixels(pixels: Bools, most_corners: int) -> shapely.Geometry | None:
    """With a pixel as the unit, and the first one's corner at (0, 0). None if it may have more corners than that."""
    edges = np.diff(np.pad(pixels, ((0, 0), (1, 1))), axis=1)
    rows, columns = np.nonzero(edges)
    if len(rows) > most_corners:
        return None
    runs = shapely.box(columns[::2], rows[::2], columns[1::2], rows[::2] + 1)
    return shapely.union_all(runs).simplify(0)


def corners_of(polygon: shapely.Polygon) -> Corners:
    """To the millimetre, and without its holes."""
    return tuple((round(x, 3), round(y, 3)) for x, y in polygon.exterior.coords[:-1])


def middle_of(shape: shapely.Geometry) -> tuple[float, float]:
    """The place that is deepest inside it."""
    largest = max(shapely.get_parts(shape.buffer(0.01)), key=lambda part: part.area)
    point = polylabel(largest.simplify(0.05), 0.1)
    return round(point.x, 2), round(point.y, 2)


def is_free(scene: Scene, points: Floats) -> Bools:
    """For [point, xy]. Nothing off the scene is free."""
    pixels = np.floor((points - scene.origin) / scene.resolution)
    columns, rows = pixels.clip(0, np.array(scene.free.shape[::-1]) - 1).astype(int).T  # the rim is never free
    return np.asarray(scene.free[rows, columns])


def thickened(polygon: shapely.Geometry) -> shapely.Geometry:
    """Parts that are thinner than a cell, such as a door's leaf, could fall between the cells' centres."""
    thick = polygon.buffer(-CELL / 2, join_style="mitre").buffer(0.51 * CELL, join_style="mitre")
    return polygon.union(polygon.difference(thick).buffer(CELL / 2))
