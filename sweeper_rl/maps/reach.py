"""The reachable floor, kept up with the layers. A few centimetres can open a whole room, or close it."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np
from scipy import ndimage

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Array, Bools, Floats
from sweeper_rl.maps.floor import BORDER, CELL, PASSABLE_GAP, SIDE, Floor, Reach, brushed, tile_floor
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.pockets import find_cut_off
from sweeper_rl.maps.window import Window

BENEFIT_OF_THE_DOUBT = 0.01  # m, for a gap between measured walls: a room left out costs more than one tried
BAND = 64  # rows of tiles that are worked on at once; a whole office floor would take 300 MB
OVERLAP = 0.03  # m; an obstacle that reaches this far into where the body was has come since


class FloorSurveyor:
    def __init__(self, layers: LayeredMap, robot: Robot, floor: Floor) -> None:
        """`floor` is that of the walls as mapped, and of the layers' zones."""
        self.floor = self.mapped = floor
        self.cut_off: Array = np.zeros(floor.bits.shape, np.uint8)  # [row, column] over tiles, each a CutOff
        self._layers, self._robot = layers, robot
        self._trail: Bools = np.zeros(layers.walls.free.shape, bool)  # the body has been there, whatever the clearance
        self._surveyed: tuple[Bools, Bools] | None = None  # what was drivable, and what of it had the full gap
        self._revision = layers.zones_revision  # which is `floor_revision` while nothing has been measured
        self._here = 0, 0  # the robot's cell

    def drove(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.drove_steps(np.array([start]), np.array([end]))

    def drove_steps(self, starts: Floats, ends: Floats) -> None:
        """Both are [step, xy]. The robot is then at the last end."""
        count = math.ceil(2 * np.hypot(*(ends - starts).T).max() / CELL) + 1
        rows, columns = self._layers.cells.holding(np.linspace(starts, ends, count).reshape(-1, 2))
        self._here = rows[-1], columns[-1]
        self._trail[rows, columns] = True
        self._trail[rows[len(starts) :], columns[: -len(starts)]] = True  # no diagonal steps

    def revise(self) -> bool:
        """Returns whether there was anything to survey. `floor` is a new one only if it has changed."""
        if self._revision == self._layers.floor_revision or not self._trail.any():
            return False
        self._revision = self._layers.floor_revision
        drivable, roomy = self._drivable()
        before, self._surveyed = self._surveyed, (drivable, roomy)
        changed = (drivable != before[0]) | (roomy != before[1]) if before else np.ones_like(drivable)
        if cells := Window.around(changed):
            self.floor = self._with_new_tiles(cells.coarser(SIDE), drivable, roomy)
        return True

    def _drivable(self) -> tuple[Bools, Bools]:
        layers, needed = self._layers, self._robot.radius + PASSABLE_GAP
        trail = self._trail & (layers.obstacles.field.metres >= self._robot.radius - OVERLAP)
        trail[self._here] = True
        fits, roomy = trail.copy(), np.empty_like(trail)
        for band in _bands(layers.cells.whole, BAND * SIDE):
            room = layers.room_in(band)
            is_allowed = True if layers.zone_clearance is None else layers.zone_clearance[band] >= needed
            measured = room != layers.walls.mapped_distance[band]
            roomy[band] = is_allowed & (room >= needed)
            fits[band] |= roomy[band] | (is_allowed & measured & (room >= needed - BENEFIT_OF_THE_DOUBT))
        regions, count = ndimage.label(fits)
        visited = np.zeros(count + 1, bool)
        visited[regions[trail]] = True
        self.cut_off = find_cut_off(layers, self.mapped, regions, regions[self._here], visited, needed)
        drivable = visited[regions]
        return drivable, drivable & roomy

    def _with_new_tiles(self, changed: Window, drivable: Bools, roomy: Bools) -> Floor:
        arrays = {field.name: getattr(self.floor, field.name).copy() for field in fields(Floor)[1:]}
        for band in _bands(changed, BAND):
            self._retile(arrays, band, drivable, roomy)
        rim = np.ones(self.floor.bits.shape, bool)
        rim[BORDER:-BORDER, BORDER:-BORDER] = False
        for name in ("bits", "cells", "links"):  # kernels read a floor tile's neighbours unchecked
            arrays[name][rim] = 0
        return Floor(self.floor.origin, **arrays)

    def _retile(self, arrays: dict[str, Array], changed: Window, drivable: Bools, roomy: Bools) -> None:
        shape, margin = self.floor.bits.shape, math.ceil(self._robot.brush_width / 2 / CELL / SIDE) + 1
        affected = changed.grown(margin, shape)
        context = affected.grown(margin, shape)
        cells, walls = context.finer(SIDE), self._layers.walls
        origin = walls.origin[0] + cells.columns.start * CELL, walls.origin[1] + cells.rows.start * CELL
        free = self._layers.free_in(cells)
        reach = Reach(origin, free, drivable[cells], brushed(roomy[cells], self._robot) & free)
        part = tile_floor(reach, self._layers.allowed_room_in(cells))
        rows, columns = np.divmod(part.anchor, part.bits.shape[1])
        part = replace(part, anchor=(rows + context.rows.start) * shape[1] + columns + context.columns.start)
        for name, array in arrays.items():
            array[affected] = getattr(part, name)[affected.within(context)]


def _bands(window: Window, rows: int) -> Iterator[Window]:
    for first in range(window.rows.start, window.rows.stop, rows):
        yield Window(slice(first, min(first + rows, window.rows.stop)), window.columns)
