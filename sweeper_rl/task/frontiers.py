"""Frontiers are the tiles from which the robot could drive on into unknown space. This is how the task meets them."""

import math

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Bools, Floats, Ints, Records
from sweeper_rl.maps.floor import CELL, TILE
from sweeper_rl.task.observation import FRONTIER_AT, FRONTIER_SECTORS

SIGHT = 4.0  # m
# While there is a frontier, the task counts on this much floor behind it, so that the job does not seem nearly done.
UNSEEN_SHARE = 0.1  # of the known floor
UNSEEN_CELLS = round(2.0 / CELL**2)  # besides


@kernel
def with_unseen_floor(known: int, aim: float) -> int:
    """The cells to count as floor, given the known ones. Even with all of those swept, the share stays below `aim`."""
    return int(known * max(1 + UNSEEN_SHARE, 1 / aim)) + UNSEEN_CELLS


@kernel
def observe_frontiers(
    out: Floats, poses: Floats, sites: Ints, headers: Records, frontiers: Bools, wanted: Bools
) -> None:
    """`frontiers` is flat over the sites' tiles. A sector is 1 with a frontier under the robot, and 0 with none."""
    reach = int(SIGHT / TILE)
    for i in range(len(out)):
        if not wanted[i]:
            continue
        header, sectors = headers[sites[i]], out[i, FRONTIER_AT.frontiers :]
        for sector in range(FRONTIER_SECTORS):
            sectors[sector] = 0.0
        x, y = (poses[i, 0] - header.x) / TILE - 0.5, (poses[i, 1] - header.y) / TILE - 0.5
        for row in range(max(int(y) - reach, 0), min(int(y) + reach + 2, header.rows)):
            tiles = frontiers[header.first + row * header.columns :]
            for column in range(max(int(x) - reach, 0), min(int(x) + reach + 2, header.columns)):
                if tiles[column]:
                    bearing = math.atan2(row - y, column - x) - poses[i, 2]
                    sector = round(bearing / math.tau * FRONTIER_SECTORS) % FRONTIER_SECTORS
                    nearness = 1 - math.sqrt((column - x) ** 2 + (row - y) ** 2) / reach
                    sectors[sector] = max(sectors[sector], nearness)
