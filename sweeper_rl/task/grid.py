"""The coverage grid: which cells of the reachable floor each robot has yet to sweep."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.kernel import count_bits, kernel
from sweeper_rl.core.types import Array, Floats, Ints, Record, Records
from sweeper_rl.maps.floor import BORDER, CELL, SIDE, TILE, TILE_CELLS, Floor

HEADER = np.dtype([("x", "f8"), ("y", "f8"), ("columns", "i8"), ("rows", "i8"), ("first", "i8")])


class Grids(NamedTuple):
    """Floors of different sizes end to end, then [robot, tile] arrays of what is left on them."""

    headers: Records
    floor_bits: Array
    cells: Array
    links: Array
    anchor: Ints
    nodes: Floats
    bits: Array  # set where a cell is unswept floor
    left: Array  # how many of those bits are set
    around: Ints  # the sum of `left` over 3 x 3 tiles
    work: Ints  # the sum of `left` over the tiles that are swept from this one


class Grid(NamedTuple):
    """One robot's part of the Grids. Arrays are flat, row after row."""

    x: float
    y: float
    columns: int
    rows: int
    floor_bits: Array
    cells: Array
    links: Array
    anchor: Ints
    nodes: Floats
    bits: Array
    left: Array
    around: Ints
    work: Ints


def build_grids(floors: Sequence[Floor], robots: int) -> Grids:
    sizes = np.array([floor.bits.size for floor in floors])
    firsts = np.cumsum(sizes) - sizes
    headers = [(*floor.origin, *floor.bits.shape[::-1], first) for floor, first in zip(floors, firsts, strict=True)]
    shape = robots, sizes.max()
    return Grids(
        headers=np.array(headers, HEADER),
        floor_bits=np.concatenate([floor.bits.ravel() for floor in floors]),
        cells=np.concatenate([floor.cells.ravel() for floor in floors]),
        links=np.concatenate([floor.links.ravel() for floor in floors]),
        anchor=np.concatenate([floor.anchor.ravel() for floor in floors]),
        nodes=np.concatenate([floor.nodes.reshape(-1, 2) for floor in floors]),
        bits=np.zeros(shape, np.uint64),
        left=np.zeros(shape, np.uint8),
        around=np.zeros(shape, np.int16),
        work=np.zeros(shape, np.int16),
    )


@kernel
def grid_of(grids: Grids, slot: int, site: int) -> Grid:
    header = grids.headers[site]
    size = header.columns * header.rows
    low, high = header.first, header.first + size
    return Grid(
        header.x, header.y, header.columns, header.rows,
        grids.floor_bits[low:high], grids.cells[low:high], grids.links[low:high], grids.anchor[low:high],
        grids.nodes[low:high], grids.bits[slot, :size], grids.left[slot, :size], grids.around[slot, :size],
        grids.work[slot, :size],
    )  # fmt: skip


@kernel
def tile_at(grid: Grid, x: float, y: float) -> int:
    """The tile that holds a point, or the nearest one on the grid's empty rim."""
    column = min(max(math.floor((x - grid.x) / TILE), 0), grid.columns - 1)
    row = min(max(math.floor((y - grid.y) / TILE), 0), grid.rows - 1)
    return row * grid.columns + column


@kernel
def recount(grid: Grid, tile: int) -> tuple[int, int]:
    """Bring the sums up to date with a tile's bits. Returns the cells swept, and the border lost in the same unit."""
    old, new = np.int64(grid.left[tile]), count_bits(grid.bits[tile])
    if new == old:
        return 0, 0
    border = np.int64(0)
    for step in (-1, 1, -grid.columns, grid.columns):
        beside = np.int64(grid.left[tile + step])  # Numba's int() would stay unsigned
        border += abs(old - beside) - abs(new - beside)
    for row in (tile - grid.columns, tile, tile + grid.columns):
        for neighbour in range(row - 1, row + 2):
            grid.around[neighbour] += new - old
    grid.work[grid.anchor[tile]] += new - old
    grid.left[tile] = new
    return int(old - new), int(border)


@kernel
def mark_all_unswept(grid: Grid) -> int:
    """Returns the number of the floor's cells."""
    for tile in range(len(grid.bits)):
        grid.bits[tile] = grid.floor_bits[tile]
        grid.left[tile] = grid.around[tile] = grid.work[tile] = 0
    return -recount_all(grid)


@kernel
def recount_all(grid: Grid) -> int:
    """Returns the cells swept since the last count."""
    swept = 0
    for tile in range(len(grid.bits)):
        cells, _ = recount(grid, tile)
        swept += cells
    return swept


@kernel
def stamp(bits: Array, columns: int, cell: float, robot: Record, x: float, y: float, cos: float, sin: float) -> None:
    """Clear the bit of each cell whose centre is under the roller. The pose is measured from the tiles' corner."""
    mid_x, mid_y = (x + robot.brush_offset * cos) / cell - 0.5, (y + robot.brush_offset * sin) / cell - 0.5
    deep, wide = robot.brush_depth / 2 / cell, robot.brush_width / 2 / cell
    # Each row of cells crosses the roller in one run, between the edges of its depth and those of its width.
    cos, sin = math.copysign(max(abs(cos), 1e-9), cos), math.copysign(max(abs(sin), 1e-9), sin)
    deep_span, wide_span = deep / abs(cos), wide / abs(sin)
    tangent, cotangent = sin / cos, cos / sin
    tall = deep * abs(sin) + wide * abs(cos)
    for row in range(max(math.ceil(mid_y - tall), 0), min(math.floor(mid_y + tall) + 1, len(bits) // columns * SIDE)):
        rise = row - mid_y
        low = max(math.ceil(mid_x + max(-rise * tangent - deep_span, rise * cotangent - wide_span)), 0)
        high = math.floor(mid_x + min(deep_span - rise * tangent, rise * cotangent + wide_span))
        high = min(high, columns * SIDE - 1)
        first = (row >> 3) * columns  # the first tile of this row; >> 3 and & 7 divide by SIDE
        shift = np.uint64((row & 7) * SIDE)
        while low <= high:  # one tile's part of the run at a time
            last = min(high, low | 7)
            run = np.uint64((2 << (last & 7)) - (1 << (low & 7)))
            bits[first + (low >> 3)] &= ~(run << shift)
            low = last + 1


@kernel
def _under_roller(robot: Record, dx: float, dy: float, cos: float, sin: float) -> bool:
    ahead, aside = cos * dx + sin * dy - robot.brush_offset, cos * dy - sin * dx
    return bool((abs(ahead) <= robot.brush_depth / 2) & (abs(aside) <= robot.brush_width / 2))


@kernel
def _stamp_step(
    bits: Array, columns: int, left: float, bottom: float, robot: Record, frame: Record
) -> tuple[float, float, float]:
    """Stamp the roller along one step. Returns the angle turned, and the cosine and sine of the heading after it."""
    dx, dy = frame.x - frame.from_x, frame.y - frame.from_y
    turned = (frame.yaw - frame.from_yaw + math.pi) % math.tau - math.pi
    travel = math.sqrt(dx * dx + dy * dy) + abs(turned) * robot.brush_width / 2
    stamps = max(math.ceil(travel / (0.6 * robot.brush_depth)), 1)
    cos, sin = math.cos(frame.from_yaw), math.sin(frame.from_yaw)
    turn_cos, turn_sin = math.cos(turned / stamps), math.sin(turned / stamps)
    for k in range(1, stamps + 1):
        cos, sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin
        x, y = frame.from_x - left + dx * k / stamps, frame.from_y - bottom + dy * k / stamps
        if not frame.roller_off:
            stamp(bits, columns, CELL, robot, x, y, cos, sin)
    return turned, cos, sin


@kernel
def stamp_steps(bits: Array, columns: int, left: float, bottom: float, robots: Records, frames: Records) -> None:
    """Clear the bits that `paint` would, in tiles whose corner is at `left`, `bottom`."""
    for k in range(len(frames)):
        _stamp_step(bits, columns, left, bottom, robots[0], frames[k])


@kernel
def paint(grid: Grid, robot: Record, frame: Record) -> tuple[int, int, int]:
    """Sweep the roller along one step. Returns the cells swept, the border lost, and swept tiles entered anew."""
    turned, cos, sin = _stamp_step(grid.bits, grid.columns, grid.x, grid.y, robot, frame)
    dx, dy = frame.x - frame.from_x, frame.y - frame.from_y
    from_cos, from_sin = math.cos(frame.from_yaw), math.sin(frame.from_yaw)
    mid_x, mid_y = frame.x + robot.brush_offset * cos - grid.x, frame.y + robot.brush_offset * sin - grid.y
    swing = abs(turned) * (robot.brush_width / 2 + robot.brush_depth / 2 + abs(robot.brush_offset))
    half_x = (robot.brush_depth * abs(cos) + robot.brush_width * abs(sin)) / 2 + swing
    half_y = (robot.brush_depth * abs(sin) + robot.brush_width * abs(cos)) / 2 + swing
    swept = border = revisits = 0
    for row in _tiles_between(mid_y - half_y - max(dy, 0.0), mid_y + half_y - min(dy, 0.0), grid.rows):
        for column in _tiles_between(mid_x - half_x - max(dx, 0.0), mid_x + half_x - min(dx, 0.0), grid.columns):
            tile = row * grid.columns + column
            # This pass has swept at most half of a tile whose centre it only now reaches.
            if grid.cells[tile] == TILE_CELLS and grid.left[tile] < TILE_CELLS // 8:
                x, y = grid.x + (column + 0.5) * TILE, grid.y + (row + 0.5) * TILE
                if _under_roller(robot, x - frame.x, y - frame.y, cos, sin):
                    revisits += not _under_roller(robot, x - frame.from_x, y - frame.from_y, from_cos, from_sin)
            cells, lost = recount(grid, tile)
            swept += cells
            border += lost
    return swept, border, revisits


@kernel
def _tiles_between(low: float, high: float, count: int) -> range:
    return range(max(math.floor(low / TILE), BORDER), min(math.floor(high / TILE) + 1, count - BORDER))


@kernel
def copy_around(grids: Grids, site: int, sources: Ints, targets: Ints, x: float, y: float, reach: float) -> None:
    """Copy what is left within `reach` of a place, from each source robot to its target."""
    for k in range(len(sources)):
        source, target = grid_of(grids, sources[k], site), grid_of(grids, targets[k], site)
        low = tile_at(source, x - reach, y - reach)
        high = tile_at(source, x + reach, y + reach)
        width = high % source.columns - low % source.columns + 1
        for first in range(low, high + 1, source.columns):
            for tile in range(np.uint64(first), np.uint64(first + width)):
                target.bits[tile] = source.bits[tile]
                target.left[tile] = source.left[tile]
                target.around[tile] = source.around[tile]
                target.work[tile] = source.work[tile]


@kernel
def adopt(grid: Grid, left: Array) -> None:
    """Take another grid's word for each tile that it has swept further. Which of its cells is anyone's guess."""
    for tile in range(len(left)):
        for _ in range(np.int64(grid.left[tile]) - np.int64(left[tile])):
            grid.bits[tile] &= grid.bits[tile] - np.uint64(1)  # clears the lowest set bit
