"""The parts that the observation `fine` adds: the base, what each action would do, and the floor at four scales."""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.arcs import ARCS
from sweeper_rl.core.drive import as_driven, lead
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import clamp, core_count, count_bits, kernel, parallel_kernel, prange
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Record
from sweeper_rl.maps.floor import CELL, TILE, TILE_CELLS
from sweeper_rl.task.grid import Grid, Grids, grid_of
from sweeper_rl.task.observation import FINE_AT, MAP_AT, NO_FLOOR, PATCHES
from sweeper_rl.task.probes import (
    BEHIND,
    COLUMNS,
    HELD,
    KEPT_UP,
    POINTS_IN_A_LANE,
    PROBES,
    RIM,
    ROWS,
    STATIONS,
    STRAIGHT_ON,
    Probes,
    build_probes,
    row_start,
)

ACTIONS = len(ARCS)
CLEARANCE_UNIT = 0.002  # m; in bytes, a thousand scenes fit in memory
TIGHT = 0.005  # m between the body and a wall, at which a longer probe counts as blocked
BLOCK = 4  # points along a side of the squares in which the lattice is sampled
FIXED_POINT = 20  # bits after the point, in the lattice's coordinates
MIDDLE_STEP = 0.35  # m between the samples of the middle patch
WIDE_STEP = 0.9  # and of the wide one
CLOSE, NEAR, MIDDLE, WIDE = PATCHES


class View(NamedTuple):
    """What every robot of a task shares."""

    base: Floats
    radius: float
    clearance: Array  # each site's [row, column] over cells, flat and end to end, in CLEARANCE_UNITs


def describe_base(config: Config, lane: float) -> Floats:
    """The part `base`. Each number is near 0 for the reference robot."""
    robot = config.robot
    turning_radius = robot.max_speed / robot.max_turn
    outer_wheel = robot.max_speed + robot.max_turn * robot.track / 2
    numbers = [
        4 * (robot.radius / lane - 0.57),
        3 * (robot.brush_width / lane - 1),
        4 * (robot.brush_offset / lane - 0.17),
        2 * math.log(lane / 0.3),
        math.log(robot.max_speed * config.policy.hold * STEP / 0.15),
        math.log(turning_radius / lane / 1.6) / 2,
        math.log(robot.max_accel / robot.max_speed / 3),
        2 * (1 - min(robot.max_wheel_speed / outer_wheel, 1)),
        3 * lead(robot),
        50 * (config.noise.lidar - 0.01),
        20 * (config.task.coverage_goal - 0.95),
    ]
    return np.clip(numbers, -1, 1).astype(np.float32)


class FineObserver:
    def __init__(self, config: Config, clearance: Array, robots: int) -> None:
        """It reads `clearance` in place, so a change to that shows in the next observation."""
        self._probes = build_probes(as_driven(config.robot), config.policy.hold * STEP)
        self._view = View(describe_base(config, self._probes.lane), config.robot.radius, clearance)
        self._lattices = np.zeros((min(robots, 4 * core_count()), 3, ROWS + 1), np.uint64)

    def observe(self, out: Floats, sites: Ints, grids: Grids, poses: Floats, wanted: Bools) -> None:
        """Fill the wanted rows of the [robot, feature] observations, which must hold `speed` and `turn` already."""
        _observe_all(out, sites, grids, poses, wanted, self._probes, self._view, self._lattices)


def clearance_bytes(metres: Floats) -> Array:
    """In CLEARANCE_UNITs."""
    return np.asarray(np.clip(metres / CLEARANCE_UNIT + 0.5, 0, 255).astype(np.uint8))


@parallel_kernel
def _observe_all(
    out: Floats, sites: Ints, grids: Grids, poses: Floats, wanted: Bools, probes: Probes, view: View, lattices: Array
) -> None:
    team_size = len(out) // len(grids.bits)
    for part in prange(len(lattices)):
        for i in range(part * len(out) // len(lattices), (part + 1) * len(out) // len(lattices)):
            if wanted[i]:
                grid = grid_of(grids, i // team_size, sites[i])
                _observe(out[i], grid, grids.headers[sites[i]], poses[i], probes, view, lattices[part])


@kernel
def _observe(out: Floats, grid: Grid, header: Record, pose: Floats, probes: Probes, view: View, lattice: Array) -> None:
    at = FINE_AT
    x, y = pose[0] - grid.x, pose[1] - grid.y
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for k in range(len(view.base)):
        out[at.base + k] = view.base[k]

    unswept = lattice[0]
    _sample_lattice(unswept, grid, x, y, cos, sin, probes.lane / POINTS_IN_A_LANE)
    paths = probes.paths[_present_action(probes, out[MAP_AT.speed], out[MAP_AT.turn])]
    _sum_borders(lattice)
    _gains(out[at.action_area :], out[at.action_border :], lattice, probes, paths)
    clearance = view.clearance[header.first * TILE_CELLS :]
    _gaps(
        out[at.action_room :],
        out[at.action_gap :],
        clearance,
        grid,
        x,
        y,
        cos,
        sin,
        view.radius,
        probes.stations,
        paths,
    )

    _pool(out[at.close_patch :], unswept, BEHIND + 2, CLOSE.rows, CLOSE.columns, 2)
    _pool(out[at.near_patch :], unswept, 0, NEAR.rows, NEAR.columns, 4)
    _middle_patch(out[at.middle_patch :], grid, x / TILE, y / TILE, cos, sin)
    _wide_patch(out[at.wide_patch :], grid, x / TILE, y / TILE, cos, sin)


@kernel
def _present_action(probes: Probes, speed: float, turn: float) -> int:
    """The one most like the robot's motion."""
    best = 0
    least = np.inf
    for action in range(ACTIONS):
        difference = 2 * abs(probes.commands[action, 0] - speed) + abs(probes.commands[action, 1] - turn)
        if difference < least:
            best = action
            least = difference
    return best


@kernel
def _sample_lattice(rows: Array, grid: Grid, x: float, y: float, cos: float, sin: float, pitch: float) -> None:
    """Set the bit of each point that lies on unswept floor. Most blocks of points lie in tiles that are all alike."""
    scale = (1 << FIXED_POINT) / CELL
    quarter_x, quarter_y = int(cos * pitch * scale / 4), int(sin * pitch * scale / 4)  # of a pitch, ahead
    ahead, left = row_start(0)
    first_u = int((x + (cos * ahead - sin * left) * pitch) * scale)
    first_v = int((y + (sin * ahead + cos * left) * pitch) * scale)
    blocks_fit_tiles = 2.5 * pitch < TILE  # within the 3 x 3 around their middles
    for row in range(0, ROWS, BLOCK):
        for k in range(BLOCK):
            rows[row + k] = 0
        for column in range(0, COLUMNS, BLOCK):
            u = first_u + 4 * (row * quarter_x - column * quarter_y)
            v = first_v + 4 * (row * quarter_y + column * quarter_x)
            tile_x = (u + 6 * quarter_x - 7 * quarter_y) >> (FIXED_POINT + 3)
            tile_y = (v + 6 * quarter_y + 7 * quarter_x) >> (FIXED_POINT + 3)
            if not blocks_fit_tiles:
                _sample_block(rows[row:], column, grid, u, v, quarter_x, quarter_y, True)
            elif 0 < tile_x < grid.columns - 1 and 0 < tile_y < grid.rows - 1:
                unswept = grid.around[np.uint64(tile_y * grid.columns + tile_x)]
                if unswept == 9 * TILE_CELLS:
                    for k in range(BLOCK):
                        rows[row + k] |= np.uint64((1 << BLOCK) - 1) << np.uint64(column)
                elif unswept:
                    _sample_block(rows[row:], column, grid, u, v, quarter_x, quarter_y, False)


@kernel
def _sample_block(
    rows: Array, column: int, grid: Grid, u: int, v: int, quarter_x: int, quarter_y: int, may_leave_grid: bool
) -> None:
    """This is the observation's hottest loop. (u, v) is the block's first point, in fixed-point cells."""
    columns = np.uint64(grid.columns)
    three, seven = np.uint64(3), np.uint64(7)  # to divide by a tile's side
    for k in range(BLOCK):
        run = np.uint64(0)
        for point in range(BLOCK):
            left = 4 * point + 2 * (k % 2)  # in quarters, with the stagger of `row_start`
            x = np.uint64((u + 4 * k * quarter_x - left * quarter_y) >> FIXED_POINT)  # a negative one becomes huge
            y = np.uint64((v + 4 * k * quarter_y + left * quarter_x) >> FIXED_POINT)
            if may_leave_grid and (x >> three >= columns or y >> three >= np.uint64(grid.rows)):
                continue
            tile = grid.bits[(y >> three) * columns + (x >> three)]
            run |= ((tile >> ((y & seven) << three | x & seven)) & np.uint64(1)) << np.uint64(point)
        rows[k] |= run << np.uint64(column)


@kernel
def _sum_borders(lattice: Array) -> None:
    """Fill the lattice's other two arrays with running totals of its border: within rows, and between them."""
    rows, within, between = lattice[0], lattice[1], lattice[2]
    for row in range(ROWS):
        within[row + 1] = within[row] + np.uint64(count_bits(rows[row] ^ (rows[row] >> np.uint64(RIM))))
        between[row + 1] = between[row] + np.uint64(count_bits(rows[row] ^ rows[min(row + RIM, ROWS - 1)]))


@kernel
def _gains(areas: Floats, borders: Floats, lattice: Array, probes: Probes, paths: Ints) -> None:
    """[action, probe]: the new floor that each probe sweeps, and the length by which it shortens the border."""
    rows, within, between = lattice[0], lattice[1], lattice[2]
    rim = np.uint64(RIM)
    for action in range(ACTIONS):
        for probe in range(PROBES):
            path = paths[action, probe]
            footprint = probes.footprints[path]
            first, end = probes.rows[path, 0], probes.rows[path, 1]
            area = 0
            border = np.int64(within[end] - within[first] + between[end] - between[first - RIM])
            for row in range(np.uint64(first), np.uint64(end)):
                remains = rows[row] & ~footprint[row]
                area += count_bits(rows[row] & footprint[row])
                border -= count_bits(remains ^ (remains >> rim))
            for row in range(np.uint64(first - RIM), np.uint64(end)):
                border -= count_bits((rows[row] & ~footprint[row]) ^ (rows[row + rim] & ~footprint[row + rim]))
            size = 0.5 if probe == HELD else 2.5  # in square lanes, at the most for the reference robot
            areas[action * PROBES + probe] = min(math.sqrt(area / (size * POINTS_IN_A_LANE**2)), 1.0)
            borders[action * PROBES + probe] = clamp(border / (RIM * POINTS_IN_A_LANE) / (2 * size + 1), 1.0)


@kernel
def _gaps(
    rooms: Floats, gaps: Floats, clearance: Array, grid: Grid, x: float, y: float, cos: float, sin: float,
    radius: float, stations: Floats, paths: Ints,
) -> None:  # fmt: skip
    """How each probe fares among the map's walls, and the gap to them half-way along the held one.

    A held action gets its least gap until the robot could have stopped. The others get the share that is free.
    """
    here = _clearance_at(clearance, grid, x, y) - radius
    tight = min(TIGHT, here - 0.002)
    for action in range(ACTIONS):
        path = stations[paths[action, HELD]]
        least = np.inf
        for k in range(1, STATIONS, 2):
            gap = _clearance_beside(clearance, grid, x, y, cos, sin, path[k]) - radius
            least = min(least, gap)
            if k == STATIONS // 2 - 1:
                gaps[action] = _closeness(gap)
        rooms[action * PROBES + HELD] = -_closeness(least)

        for probe in (KEPT_UP, STRAIGHT_ON):
            path = stations[paths[action, probe]]
            spacing = math.sqrt(path[0, 0] ** 2 + path[0, 1] ** 2) + 1e-3
            free = 1.0
            last = -1
            spare = here - tight
            while True:
                k = last + max(int(spare / spacing), 1)  # no wall can be nearer than the spare room
                if k >= STATIONS:
                    break
                next_spare = _clearance_beside(clearance, grid, x, y, cos, sin, path[k]) - radius - tight
                if next_spare < 0:
                    free = (last + 1 + (k - last) * spare / (spare - next_spare)) / STATIONS
                    break
                last = k
                spare = next_spare
            rooms[action * PROBES + probe] = 2 * free - 1


@kernel
def _clearance_beside(clearance: Array, grid: Grid, x: float, y: float, cos: float, sin: float, at: Floats) -> float:
    """`at` is (ahead, left) of the pose."""
    return _clearance_at(clearance, grid, x + cos * at[0] - sin * at[1], y + sin * at[0] + cos * at[1])


@kernel
def _closeness(gap: float) -> float:
    """From -1 far off, through 0 at 3 cm, to 1 well inside a wall. It is steepest where the centimetres count."""
    return (0.03 - gap) / (abs(gap - 0.01) + 0.03) if gap > 0.01 else min(0.67 + (0.01 - gap) * 10, 1.0)


@kernel
def _clearance_at(clearance: Array, grid: Grid, x: float, y: float) -> float:
    """In metres, interpolated between the four nearest cells."""
    width = grid.columns * 8
    u = min(max(x / CELL - 0.5, 0.0), width - 1.001)
    v = min(max(y / CELL - 0.5, 0.0), grid.rows * 8 - 1.001)
    return CLEARANCE_UNIT * _interpolated(clearance, width, u, v)


@kernel
def _interpolated(values: Array, width: int, u: float, v: float) -> float:
    column, row = int(u), int(v)
    u, v = u - column, v - row
    below = np.uint64(row * width + column)  # unsigned indices spare Numba its check for negative ones
    above = below + np.uint64(width)
    one = np.uint64(1)
    lower = values[below] * (1 - u) + values[below + one] * u
    upper = values[above] * (1 - u) + values[above + one] * u
    return float(lower * (1 - v) + upper * v)


@kernel
def _pool(out: Floats, rows: Array, first_row: int, length: int, width: int, side: int) -> None:
    """[length, width] unswept shares of squares of the lattice, centred across it."""
    first_column = (COLUMNS - width * side) // 2
    mask = np.uint64((1 << side) - 1)
    for i in range(length):
        for j in range(width):
            count = 0
            for k in range(side):
                count += count_bits((rows[first_row + i * side + k] >> np.uint64(first_column + j * side)) & mask)
            out[np.uint64(i * width + j)] = count / side**2


@kernel
def _middle_patch(out: Floats, grid: Grid, x: float, y: float, cos: float, sin: float) -> None:
    """The root of the unswept share, so that slivers show, down to NO_FLOOR. Lengths are in tiles."""
    for i in range(MIDDLE.rows):
        ahead = (i - MIDDLE.rows // 2 + 1) * MIDDLE_STEP / TILE
        for j in range(MIDDLE.columns):
            left = (j - MIDDLE.columns // 2) * MIDDLE_STEP / TILE
            u = min(max(x - 0.5 + cos * ahead - sin * left, 0.0), grid.columns - 1.001)
            v = min(max(y - 0.5 + sin * ahead + cos * left, 0.0), grid.rows - 1.001)
            unswept = _interpolated(grid.around, grid.columns, u, v) / (9 * TILE_CELLS)
            floor = _interpolated(grid.cells, grid.columns, u, v) / TILE_CELLS
            out[np.uint64(i * MIDDLE.columns + j)] = math.sqrt(unswept) + NO_FLOOR * (1 - floor)


@kernel
def _wide_patch(out: Floats, grid: Grid, x: float, y: float, cos: float, sin: float) -> None:
    """The same for large squares, each from four samples."""
    for i in range(WIDE.rows):
        for j in range(WIDE.columns):
            unswept = floor = 0
            for k in range(4):
                ahead = (i - WIDE.rows // 2 + k // 2 * 0.5 - 0.25) * WIDE_STEP / TILE
                left = (j - WIDE.columns // 2 + k % 2 * 0.5 - 0.25) * WIDE_STEP / TILE
                column = min(max(int(x + cos * ahead - sin * left), 0), grid.columns - 1)
                row = min(max(int(y + sin * ahead + cos * left), 0), grid.rows - 1)
                tile = np.uint64(row * grid.columns + column)
                unswept += grid.around[tile]
                floor += grid.cells[tile]
            share = math.sqrt(unswept / (36 * TILE_CELLS))
            out[np.uint64(i * WIDE.columns + j)] = share + NO_FLOOR * (1 - floor / (4 * TILE_CELLS))
