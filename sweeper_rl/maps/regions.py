"""A part of the floor, such as a room, as bits in the floor's tiles."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely

from sweeper_rl.core.types import Array
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.floor import SIDE, Floor, count_cells, tile_bits
from sweeper_rl.maps.polygons import cells_under
from sweeper_rl.maps.window import Window


class Region(NamedTuple):
    tiles: Window
    bits: Array  # [row, column] over that window, set for each cell whose centre lies in the region

    @classmethod
    def of(cls, shape: shapely.Geometry, floor: Floor) -> "Region":
        rows, columns = floor.bits.shape
        cells = Cells(floor.origin, (rows * SIDE, columns * SIDE))
        tiles = cells.covering(shape.bounds).coarser(SIDE)
        return cls(tiles, tile_bits(cells_under(shape, cells, tiles.finer(SIDE))))

    def count(self, bits: Array) -> int:
        """How many of its cells are set in these bits of the whole floor."""
        return int(count_cells(bits[self.tiles] & self.bits).sum())


def joined_bits(regions: Iterable[Region], floor: Floor) -> Array:
    """[row, column] over all the floor's tiles."""
    bits = np.zeros_like(floor.bits)
    for region in regions:
        bits[region.tiles] |= region.bits
    return bits
