"""The grid that a job lays a growing map on, and the map's picture on it.

A live map changes its size and origin all the time. The canvas follows in whole blocks, and so seldom changes.
It depends on nothing but the map, so nodes that have the same map have the same canvas.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sweeper_rl.core.types import Bools
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.live_map import FREE, OCCUPIED, UNKNOWN, LiveMap, grown
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.window import Window

PIXEL_CELLS = 2
PIXEL = PIXEL_CELLS * CELL
BLOCK = 3.2  # m
BLOCK_PIXELS = round(BLOCK / PIXEL)
WAVERING = 2  # pixels by which a wall may come forward unheeded, as the job measures the last centimetres itself
GROUP = 16  # pixels along the squares in which changes are gathered


class Fence(NamedTuple):
    """The circle that a job with no map stays in."""

    x: float
    y: float
    radius: float


class Change(NamedTuple):
    windows: list[Window]  # over pixels; each holds one group of changes
    lost_wall: float  # m of wall that the map no longer has


def canvas_for(live: LiveMap, fence: Fence) -> Cells:
    bounds = np.reshape(live.trimmed().bounds, (2, 2))
    low, high = np.clip(bounds, np.subtract(fence[:2], fence.radius), np.add(fence[:2], fence.radius))
    first, last = np.floor(low / BLOCK).astype(int), np.floor(high / BLOCK).astype(int)
    columns, rows = ((last - first + 1) * BLOCK_PIXELS).tolist()
    x, y = (first * BLOCK).tolist()
    return Cells((x, y), (rows, columns), PIXEL)


class Canvas:
    def __init__(self, grid: Cells, fence: Fence) -> None:
        self.grid = grid
        self.picture = LiveMap(np.full(grid.shape, UNKNOWN, np.int8), PIXEL, grid.origin)
        self.reaches_the_fence = False  # whether known floor goes on beyond it
        self._beyond: Bools = grid.distances(grid.whole, fence.x, fence.y) > fence.radius

    def scene(self) -> Scene:
        """Of the whole canvas. Only known floor is free."""
        x, y = self.grid.origin
        return Scene(np.pad(self.picture.free, 1), PIXEL, (x - PIXEL, y - PIXEL))

    def draw(self, live: LiveMap) -> Change:
        old, new = self.picture, live.without_stripes().resampled(self.grid)
        _thin_the_walls(new, int(live.resolution / 2 / PIXEL + 0.1))
        self.reaches_the_fence = bool((new.free & self._beyond).any())
        new.pixels[self._beyond] = OCCUPIED
        lost = old.occupied & ~grown(new.occupied, WAVERING)
        risen = ~new.free & old.free & ~grown(~old.free, WAVERING)
        news = lost | risen | (old.unknown & ~new.unknown & ~grown(old.occupied, 1))
        taken = grown(news, 2 * WAVERING) | new.free  # a speck before a wall would narrow a gap for good
        changed = taken & (old.free != new.free)
        self.picture = LiveMap(np.where(taken, new.pixels, old.pixels), PIXEL, self.grid.origin)
        return Change(list(_groups(changed)), int(np.count_nonzero(lost)) * PIXEL)


def _thin_the_walls(picture: LiveMap, pixels: int) -> None:
    """A mapper marks every pixel that holds a face, so half of that pixel is floor. Thin things stay whole."""
    if pixels:
        inside = ~grown(picture.free, pixels)
        picture.pixels[picture.occupied & ~inside & grown(inside, pixels)] = FREE


def _groups(changed: Bools) -> Iterator[Window]:
    rows, columns = (math.ceil(count / GROUP) for count in changed.shape)
    squares = changed.reshape(rows, GROUP, -1).any(axis=1).reshape(rows, columns, GROUP).any(axis=2)
    labels, _ = ndimage.label(squares, np.ones((3, 3)))
    return (Window(*spans).finer(GROUP) for spans in ndimage.find_objects(labels))
