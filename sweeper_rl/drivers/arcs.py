"""The planner's tables: where each arc ends, and the cells that the roller sweeps on the way."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.arcs import SAMPLES, arc_commands, arc_poses
from sweeper_rl.core.kernel import allocating_kernel, as_record
from sweeper_rl.core.types import Array, Floats, Ints, Records
from sweeper_rl.maps.floor import CELL, SIDE
from sweeper_rl.task.grid import stamp

HEADINGS = 128
WORD = 64  # cells in a row of a footprint
RIM = 2  # empty cells around a footprint; also the distance over which the border is measured


class Arcs(NamedTuple):
    """Indexed by [the arc before, the arc]: the base needs time to change speed."""

    cell: float
    poses: Floats  # [.., sample, (x, y, yaw)] from the arc's start
    boxes: Ints  # [.., heading, (first word, rows, left column, bottom row)], from the cell of the arc's start
    words: Array  # every footprint's rows, one bit a cell


@lru_cache(maxsize=4)
def build_arcs(robot: Robot, seconds: float, cells_merged: int) -> Arcs:
    poses = arc_poses(arc_commands(robot), as_record(robot), seconds)

    roller = math.hypot(robot.brush_width / 2, abs(robot.brush_offset) + robot.brush_depth / 2)
    span = 2 * roller + robot.max_speed * seconds
    cell = CELL * max(cells_merged, math.ceil(span / (WORD - 2 * RIM - 2) / CELL))
    return Arcs(cell, poses, *_footprints(poses, as_record(robot), cell))


@allocating_kernel
def _footprints(poses: Floats, robots: Records, cell: float) -> tuple[Ints, Array]:
    """`Arcs.boxes` and `Arcs.words`, by stamping the roller along each arc at each heading."""
    count = len(poses)
    tiles = WORD // SIDE  # along a side of the patch that is stamped
    boxes = np.zeros((count, count, HEADINGS, 4), np.int32)
    words = np.zeros(count * count * HEADINGS * WORD, np.uint64)
    used = 0
    bits = np.zeros(tiles * tiles, np.uint64)  # the patch, in tiles
    rows = np.zeros(WORD, np.uint64)  # and its swept cells, in rows
    for before, arc, heading in np.ndindex(count, count, HEADINGS):
        path = poses[before, arc]
        start = heading * math.tau / HEADINGS
        cos, sin = math.cos(start), math.sin(start)
        # The patch is centred half-way to the arc's end.
        left = round((cos * path[-1, 0] - sin * path[-1, 1]) / 2 / cell) - WORD // 2
        bottom = round((sin * path[-1, 0] + cos * path[-1, 1]) / 2 / cell) - WORD // 2
        bits[:] = ~np.uint64(0)
        for k in range(1, SAMPLES, 2):
            x, y, yaw = path[k, 0], path[k, 1], start + path[k, 2]
            x, y = cos * x - sin * y + (0.5 - left) * cell, sin * x + cos * y + (0.5 - bottom) * cell
            stamp(bits, tiles, cell, robots[0], x, y, math.cos(yaw), math.sin(yaw))
        rows[:] = 0
        for row, tile in np.ndindex(WORD, tiles):
            byte = (~bits[row // SIDE * tiles + tile] >> np.uint64(row % SIDE * SIDE)) & np.uint64(255)
            rows[row] |= byte << np.uint64(tile * SIDE)
        filled = np.flatnonzero(rows)
        low, high = (filled[0] - RIM, filled[-1] + RIM + 1) if len(filled) else (0, 2 * RIM)
        words[used : used + high - low] = rows[low:high]
        boxes[before, arc, heading] = used, high - low, left, bottom + low
        used += high - low
    return boxes, words[:used].copy()
