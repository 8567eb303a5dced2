"""The floor that a robot can reach in a scene, in tiles of 10 cm with one bit per 1.25 cm cell.

Whole tiles would flatter the robot: a sliver between two lanes has to count as unswept.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.discs import dilate
from sweeper_rl.core.types import Array, Bools, Floats, Ints
from sweeper_rl.errors import UserError
from sweeper_rl.maps.scene import Scene

CELL = 0.0125  # m
SIDE = 8  # cells along a tile
TILE = SIDE * CELL
TILE_CELLS = SIDE * SIDE
BORDER = 2  # tiles without floor on every side, so that kernels can read neighbours unchecked
PASSABLE_GAP = 0.02  # m on each side of the body, for a place to count as drivable
MAX_AREA = 10_000  # m², of the rectangle around the free space
NEIGHBOURS = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))  # (dx, dy) of each link bit
_BITS_IN_A_BYTE = np.array([byte.bit_count() for byte in range(256)], np.uint8)


class Clearance(NamedTuple):
    metres: Floats  # [row, column] from each cell's centre to the nearest obstacle
    origin: tuple[float, float]


class Reach(NamedTuple):
    """Arrays are [row, column] over cells."""

    origin: tuple[float, float]
    free: Bools
    drivable: Bools  # for the body's centre
    floor: Bools

    @property
    def area(self) -> float:
        return int(np.count_nonzero(self.floor)) * CELL**2


@dataclass(frozen=True, eq=False)
class Floor:
    """Arrays are [row, column] over tiles."""

    origin: tuple[float, float]
    bits: Array  # bit SIDE * y + x is set where that cell is reachable floor
    cells: Array  # how many bits are set
    links: Array  # bit k is set where the body can drive on to neighbour k
    anchor: Ints  # flat index of the drivable tile from which this one is swept
    nodes: Floats  # [row, column, xy]: the roomiest drivable point; NaN where there is none
    room: Floats  # clearance at that point; 0 where there is none

    @property
    def area(self) -> float:
        return float(self.cells.sum()) * CELL**2

    def ideal_seconds(self, robot: Robot) -> float:
        """The time to sweep it all at top speed with no overlap."""
        return self.area / (robot.brush_width * robot.max_speed)


def is_too_large(scene: Scene) -> bool:
    return scene.free[1:-1, 1:-1].size * scene.resolution**2 > MAX_AREA


def require_small_enough(scene: Scene) -> None:
    if is_too_large(scene):
        raise UserError(f"the map's free space spans over {MAX_AREA:,} m^2; crop it, or check its resolution")


def fine_grid(scene: Scene) -> tuple[Bools, tuple[float, float]]:
    """The free space at CELL size, padded to whole tiles, and its origin."""
    require_small_enough(scene)
    inner = scene.free[1:-1, 1:-1]
    centres = [(np.arange(int(n * scene.resolution / CELL)) + 0.5) * CELL for n in inner.shape]
    rows, columns = ((axis / scene.resolution).astype(int) for axis in centres)
    fine = inner.take(columns, axis=1).take(rows, axis=0)
    margin = BORDER * SIDE
    fine = np.pad(fine, [(margin, margin + -n % SIDE) for n in fine.shape])
    shift = scene.resolution - margin * CELL
    return fine, (scene.origin[0] + shift, scene.origin[1] + shift)


def measure_clearance(scene: Scene) -> Clearance:
    free, origin = fine_grid(scene)
    return Clearance(np.maximum(ndimage.distance_transform_edt(free) - 0.5, 0) * CELL, origin)


def find_reach(scene: Scene, robot: Robot, start: tuple[float, float] | None = None) -> Reach:
    """Floor within half a roller of anywhere the body can drive from `start`, or in the largest such region."""
    free, origin = fine_grid(scene)
    drivable = _drivable(free, origin, robot, start)
    return Reach(origin, free, drivable, brushed(drivable, robot) & free)


def brushed(drivable: Bools, robot: Robot) -> Bools:
    """The cells within half a roller of these."""
    half = robot.brush_width / 2 + 1e-9
    return dilate(drivable, _cells_away(half) * CELL <= half)


def survey(scene: Scene, robot: Robot, start: tuple[float, float] | None = None) -> Floor:
    """That floor in tiles, with what routes need. It costs about ten times as much."""
    return tile_floor(find_reach(scene, robot, start), measure_clearance(scene).metres)


def no_floor(origin: tuple[float, float], cells: tuple[int, ...]) -> Floor:
    """On a grid of that many rows and columns of cells."""
    shape = cells[0] // SIDE, cells[1] // SIDE
    return Floor(
        origin=origin,
        bits=np.zeros(shape, np.uint64),
        cells=np.zeros(shape, np.uint8),
        links=np.zeros(shape, np.uint8),
        anchor=np.arange(math.prod(shape), dtype=np.int32).reshape(shape),
        nodes=np.full((*shape, 2), np.nan, np.float32),
        room=np.zeros(shape, np.float32),
    )


def tile_floor(reach: Reach, clearance: Floats) -> Floor:
    """`clearance` is [row, column] over cells, in metres."""
    drivable = reach.drivable
    bits = tile_bits(reach.floor)
    distance, (nearest_row, nearest_column) = ndimage.distance_transform_edt(~drivable, return_indices=True)

    # A tile is swept from the tile of the drivable cell that is nearest to any of its own.
    closest = _cell_of(_tiled(distance).argmin(axis=2))
    anchor = nearest_row[closest] // SIDE * bits.shape[1] + nearest_column[closest] // SIDE
    room = _tiled(clearance * drivable)
    row, column = _cell_of(room.argmax(axis=2))
    nodes = (np.stack([column, row], axis=-1) + 0.5) * CELL + reach.origin
    most_room = room.max(axis=2)
    nodes[most_room == 0] = np.nan
    return Floor(
        origin=reach.origin,
        bits=bits,
        cells=count_cells(bits).astype(np.uint8),
        links=_links(drivable),
        anchor=anchor.astype(np.int32),
        nodes=nodes.astype(np.float32),
        room=most_room.astype(np.float32),
    )


def tile_bits(cells: Bools) -> Array:
    """The opposite of `cell_mask`."""
    return np.packbits(_tiled(cells), axis=2, bitorder="little").view("<u8")[..., 0]


def cell_mask(bits: Array) -> Bools:
    """Tiles' bits as [row, column] over cells."""
    rows, columns = bits.shape
    cells = np.unpackbits(np.ascontiguousarray(bits).view(np.uint8), bitorder="little")
    return cells.reshape(rows, columns, SIDE, SIDE).swapaxes(1, 2).reshape(rows * SIDE, -1).astype(bool)


def count_cells(bits: Array) -> Array:
    """How many of each tile's bits are set. NumPy 1 has no function for it."""
    return np.asarray(_BITS_IN_A_BYTE[np.ascontiguousarray(bits)[..., None].view(np.uint8)].sum(axis=-1))


def _cells_away(metres: float) -> Floats:
    """Distances in cells over a quarter of a square, which reaches past `metres`."""
    squares = np.arange(math.ceil(metres / CELL) + 2) ** 2
    return np.asarray(np.sqrt(squares[:, None] + squares))


def _drivable(free: Bools, origin: tuple[float, float], robot: Robot, start: tuple[float, float] | None) -> Bools:
    needed = robot.radius + PASSABLE_GAP
    fits = ~dilate(~free, (_cells_away(needed) - 0.5) * CELL < needed)
    regions, count = ndimage.label(fits)
    if not count:
        raise UserError("the map has no reachable floor: the robot fits nowhere; check resolution and robot.radius")
    if start is None:
        return np.asarray(regions == np.bincount(regions[fits]).argmax())
    column, row = (math.floor((at - corner) / CELL) for at, corner in zip(start, origin, strict=True))
    if not (0 <= row < free.shape[0] and 0 <= column < free.shape[1] and free[row, column]):
        raise UserError("the start is inside a wall or off the map; choose a start on free floor")
    rows, columns = np.nonzero(fits)
    squares = (rows - row) ** 2 + (columns - column) ** 2
    nearest = squares.argmin()
    if math.sqrt(squares[nearest]) * CELL > needed:
        raise UserError("the start is in a closed pocket too tight for the robot; choose a start on open floor")
    return np.asarray(regions == regions[rows[nearest], columns[nearest]])


def _tiled(cells: Array) -> Array:
    """[row, column] over cells as [row, column, cell] over tiles."""
    rows, columns = cells.shape[0] // SIDE, cells.shape[1] // SIDE
    return cells.reshape(rows, SIDE, columns, SIDE).swapaxes(1, 2).reshape(rows, columns, TILE_CELLS)


def _cell_of(within: Ints) -> tuple[Ints, Ints]:
    """Row and column, over cells, of one chosen cell in each tile."""
    rows, columns = np.indices(within.shape)
    return rows * SIDE + within // SIDE, columns * SIDE + within % SIDE


def _links(drivable: Bools) -> Array:
    """Judged cell by cell across each tile's side, so that a gap too narrow for the body is no link."""
    rows, columns = drivable.shape[0] // SIDE, drivable.shape[1] // SIDE
    tiles = drivable.reshape(rows, SIDE, columns, SIDE)
    east = (tiles[..., -1] & np.roll(tiles[..., 0], -1, axis=2)).any(axis=1)
    north = (tiles[:, -1] & np.roll(tiles[:, 0], -1, axis=0)).any(axis=2)
    level = {1: east, -1: np.roll(east, 1, axis=1)}
    upright = {1: north, -1: np.roll(north, 1, axis=0)}
    links = [level[dx] if dx else upright[dy] for dx, dy in NEIGHBOURS[:4]]
    for dx, dy in NEIGHBOURS[4:]:
        links.append(level[dx] & np.roll(upright[dy], -dx, axis=1) | upright[dy] & np.roll(level[dx], -dy, axis=0))
    return np.packbits(np.stack(links, axis=-1), axis=-1, bitorder="little")[..., 0]
