"""The floor in about a thousand patches, with the driving distance between any two. Splits are made of these."""

import math

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Array, Floats, Ints
from sweeper_rl.drivers.route_guide import floor_graph
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.floor import CELL, TILE, TILE_CELLS, Floor, count_cells

PATCHES = 700  # if the floor were all open; walls add more
SMALLEST = 3  # tiles along a patch
NO_WAY = 1000.0  # m
OPEN_PACE = 0.8  # of sweeping far from any wall
BY_A_WALL = 2.0  # times longer again, for floor that has nothing but walls around it


class Patches:
    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        graph, middles = floor_graph(floor, floor.links), _middles(floor)
        to_middle, _, nearest = dijkstra(graph, indices=middles, min_only=True, return_predecessors=True)
        of_drivable = np.searchsorted(middles, nearest)  # a tile that is cut off falls to the first patch
        self.of_tile: Ints = of_drivable[floor.anchor]  # [row, column]
        between = dijkstra(_patch_graph(graph.tocoo(), of_drivable, to_middle, len(middles)))
        self.metres: Floats = np.minimum(between, NO_WAY).astype(np.float32)  # [patch, patch]

    def holding(self, places: Floats) -> Ints:
        return np.asarray(self.of_tile[Cells(self._floor.origin, self.of_tile.shape, TILE).holding(places)])

    def seconds(self, floor: Array, unswept: Array, robot: Robot) -> Floats:
        """[patch]: the time to sweep these bits of a floor. Slivers hardly count, as most of them will stay."""
        cells, left = count_cells(floor).astype(np.float32), count_cells(unswept).astype(np.float32)
        unswept_share = ndimage.uniform_filter(left, 3) / np.maximum(ndimage.uniform_filter(cells, 3), 1)
        slowness = 1 + BY_A_WALL * (1 - ndimage.uniform_filter(cells, 7) / TILE_CELLS)
        seconds = left * CELL**2 * unswept_share**2 * slowness / (OPEN_PACE * robot.brush_width * robot.max_speed)
        return np.asarray(np.bincount(self.of_tile.ravel(), seconds.ravel(), len(self.metres)))


def _middles(floor: Floor) -> Ints:
    """In each square of tiles, the drivable one nearest to its centre. Flat indices, in rising order."""
    tiles = np.flatnonzero(floor.room)
    side = max(math.ceil(math.sqrt(len(tiles) / PATCHES)), SMALLEST)
    rows, columns = np.divmod(tiles, floor.room.shape[1])
    squares = rows // side * floor.room.shape[1] + columns // side
    order = np.lexsort((np.hypot(rows % side - (side - 1) / 2, columns % side - (side - 1) / 2), squares))
    _, firsts = np.unique(squares[order], return_index=True)
    return np.sort(tiles[order[firsts]])


def _patch_graph(links: sparse.coo_matrix, patch_of: Ints, to_middle: Floats, count: int) -> sparse.csr_matrix:
    """The shortest way from each middle to that of each patch beside it."""
    starts, ends = patch_of[links.row], patch_of[links.col]
    metres = to_middle[links.row] + links.data + to_middle[links.col]
    crossings = np.flatnonzero((starts != ends) & np.isfinite(metres))
    crossings = crossings[metres[crossings].argsort()]
    _, shortest = np.unique(starts[crossings] * count + ends[crossings], return_index=True)
    chosen = crossings[shortest]
    return sparse.csr_matrix((metres[chosen], (starts[chosen], ends[chosen])), (count, count))
