"""Training with no map. A tile is floor, to the routes and to the network, only once a lidar beam has crossed it.

The twin runs no mapper, which would be far too slow for hundreds of robots. Each robot has a site to itself instead,
whose tiles are uncovered as it drives.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import count_bits, kernel
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Record, Records
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import Stream, draw_episode, generator
from sweeper_rl.maps.floor import CELL, SIDE, TILE_CELLS
from sweeper_rl.maps.site import Site
from sweeper_rl.task.frontiers import SIGHT, with_unseen_floor
from sweeper_rl.task.grid import Grid, Grids, grid_of, recount
from sweeper_rl.worlds.protocol import Episode

BEAMS = 96  # at each decision, and others at the next
FIRST_BEAMS = 720
STRIDE = 4  # cells between the places at which a beam is looked at
OVERLOOKED = 0.01  # share of the floor that may stay unseen, as in nooks
GOLDEN = 0.618  # share of the beams' spacing by which they turn at each step

EXPLORED = np.dtype([("known", "i8"), ("whole", "i8")])  # cells of floor


class Discovery(NamedTuple):
    """Arrays are flat over the sites' tiles, or their cells."""

    seen: Bools
    frontiers: Bools
    links: Array  # the true ones
    clearance: Array


class UnmappedEnv(SimEnv):
    def __init__(self, config: Config, sites: Sequence[Site], robots: int, pose_error: float = 0.0) -> None:
        super().__init__(config, [sites[slot % len(sites)] for slot in range(robots)], "twin", robots, pose_error)
        task = self.task
        self._discovery = Discovery(
            np.zeros_like(task.frontiers), task.frontiers, task.grids.links.copy(), task.clearance
        )
        self._explored = np.zeros(robots, EXPLORED)
        self._range = min(config.robot.lidar_range, SIGHT)

    def reset(self, slots: Ints) -> None:
        for slot in slots.tolist():
            rng = generator(Stream.TRAINING_EPISODES, self.config.train.seed, int(self._drawn[0]))
            self._drawn += 1
            self.start(slot, replace(draw_episode(self.config, [self.sites[slot]], rng), site=slot))

    def start(self, slot: int, episode: Episode) -> None:
        """The episode's site must be the robot's own."""
        super().start(slot, episode)
        grids, header = self.task.grids, self.task.grids.headers[slot]
        tiles = slice(header["first"], header["first"] + header["rows"] * header["columns"])
        for of_the_sites in (grids.cells, grids.links, self._discovery.seen, self._discovery.frontiers):
            of_the_sites[tiles] = 0
        for of_the_robots in (grids.bits, grids.left, grids.around, grids.work):
            of_the_robots[slot] = 0
        self._explored[slot] = 0, self.jobs["floor"][slot]
        self._look(np.arange(len(self.active)) == slot, FIRST_BEAMS)
        self.task.reroute(slot)
        self.task.observe_again(slot, self.world.frames[slot, -1])

    def move(self, commands: Floats) -> Records:
        frames = super().move(commands)
        self._look(self.active, BEAMS)
        return frames

    def arrays(self) -> dict[str, Array]:
        grids, discovery = self.task.grids, self._discovery
        uncovered = {"cells": grids.cells, "links": grids.links, "seen": discovery.seen}
        return super().arrays() | uncovered | {"frontiers": discovery.frontiers, "explored": self._explored}

    def _look(self, active: Bools, beams: int) -> None:
        _look_all(
            self.jobs, self._explored, self.world.frames, self.task.grids, self._discovery, active,
            beams, self._range, self.config.task.aim,
        )  # fmt: skip


@kernel
def _look_all(
    jobs: Records, explored: Records, frames: Records, grids: Grids, discovery: Discovery, active: Bools,
    beams: int, reach: float, aim: float,
) -> None:  # fmt: skip
    for i in range(len(jobs)):
        if not active[i]:
            continue
        first = grids.headers[i].first
        own = Discovery(
            discovery.seen[first:], discovery.frontiers[first:], discovery.links[first:],
            discovery.clearance[first * TILE_CELLS :],
        )  # fmt: skip
        grid, frame, floor = grid_of(grids, i, i), frames[i, frames.shape[1] - 1], explored[i]
        if floor.known < floor.whole:
            for beam in range(beams):
                floor.known += _cast(grid, own, frame, (beam + GOLDEN * jobs[i].steps) * math.tau / beams, reach)
        is_all_known = floor.known >= (1 - OVERLOOKED) * floor.whole
        jobs[i].floor = floor.known if is_all_known else with_unseen_floor(floor.known, aim)


@kernel
def _cast(grid: Grid, discovery: Discovery, frame: Record, bearing: float, reach: float) -> int:
    """Uncover the tiles along one beam. Returns the cells of floor on them."""
    x, y = (frame.x - grid.x) / CELL, (frame.y - grid.y) / CELL
    dx, dy = STRIDE * math.cos(bearing), STRIDE * math.sin(bearing)
    found = 0
    for k in range(int(reach / CELL / STRIDE)):
        column, row = int(x + k * dx), int(y + k * dy)
        if not (0 <= column < grid.columns * SIDE and 0 <= row < grid.rows * SIDE):
            break
        if not discovery.clearance[row * grid.columns * SIDE + column]:
            break
        tile = row // SIDE * grid.columns + column // SIDE
        if not discovery.seen[tile]:
            found += _uncover(grid, discovery, tile)
    return found


@kernel
def _uncover(grid: Grid, discovery: Discovery, tile: int) -> int:
    discovery.seen[tile] = True
    cells = count_bits(grid.floor_bits[tile])
    if not cells:
        return 0
    grid.bits[tile] = grid.floor_bits[tile]
    grid.cells[tile] = cells
    grid.links[tile] = discovery.links[tile]
    recount(grid, tile)
    for step in (0, -1, 1, -grid.columns, grid.columns):
        discovery.frontiers[tile + step] = _is_a_frontier(grid, discovery.seen, tile + step)
    return cells


@kernel
def _is_a_frontier(grid: Grid, seen: Bools, tile: int) -> bool:
    if grid.links[tile]:
        for step in (-1, 1, -grid.columns, grid.columns):
            if grid.floor_bits[tile + step] and not seen[tile + step]:
                return True
    return False
