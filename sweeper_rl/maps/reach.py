"""The reachable floor, kept up with the walls and zones. A few centimetres can open a whole room, or close it."""

import math
from dataclasses import fields, replace

import numpy as np
from scipy import ndimage

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Bools
from sweeper_rl.maps.floor import BORDER, CELL, PASSABLE_GAP, SIDE, Floor, Reach, brushed, tile_floor
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.window import Window

BENEFIT_OF_THE_DOUBT = 0.01  # m, for a gap between measured walls: a room left out costs more than one tried


class FloorSurveyor:
    def __init__(self, layers: LayeredMap, robot: Robot, floor: Floor) -> None:
        """`floor` is that of the walls as mapped."""
        self.floor = floor
        self._layers, self._robot = layers, robot
        self._trail: Bools = np.zeros(layers.walls.free.shape, bool)  # the body has been there, whatever the clearance
        self._surveyed: tuple[Bools, Bools] | None = None  # what was drivable, and what of it had the full gap
        self._revision = 0

    def drove(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        count = math.ceil(2 * math.dist(start, end) / CELL) + 1
        columns, rows = ((np.linspace(start, end, count) - self._layers.origin) // CELL).astype(int).T
        rows, columns = rows.clip(0, self._trail.shape[0] - 1), columns.clip(0, self._trail.shape[1] - 1)
        self._trail[rows, columns] = self._trail[rows[1:], columns[:-1]] = True  # no diagonal steps

    def revise(self) -> bool:
        """Returns whether `floor` is a new one."""
        if self._revision == self._layers.floor_revision or not self._trail.any():
            return False
        self._revision = self._layers.floor_revision
        drivable, roomy = self._drivable()
        before, self._surveyed = self._surveyed, (drivable, roomy)
        changed = (drivable != before[0]) | (roomy != before[1]) if before else np.ones_like(drivable)
        if cells := Window.around(changed):
            self.floor = self._with_new_tiles(cells.coarser(SIDE), drivable, roomy)
        return cells is not None

    def _drivable(self) -> tuple[Bools, Bools]:
        walls, needed = self._layers.walls, self._robot.radius + PASSABLE_GAP
        roomy = walls.clearance >= needed
        measured = walls.clearance != walls.mapped_distance
        fits = roomy | self._trail | (measured & (walls.clearance >= needed - BENEFIT_OF_THE_DOUBT))
        if self._layers.zone_clearance is not None:
            fits &= (self._layers.zone_clearance >= needed) | self._trail
            roomy &= self._layers.zone_clearance >= needed
        regions, count = ndimage.label(fits)
        visited = np.zeros(count + 1, bool)
        visited[regions[self._trail]] = True
        drivable = visited[regions]
        return drivable, drivable & roomy

    def _with_new_tiles(self, changed: Window, drivable: Bools, roomy: Bools) -> Floor:
        shape, margin = self.floor.bits.shape, math.ceil(self._robot.brush_width / 2 / CELL / SIDE) + 1
        affected = changed.grown(margin, shape)
        context = affected.grown(margin, shape)
        cells, walls = context.finer(SIDE), self._layers.walls
        origin = walls.origin[0] + cells.columns.start * CELL, walls.origin[1] + cells.rows.start * CELL
        free = self._layers.free[cells]
        reach = Reach(origin, free, drivable[cells], brushed(roomy[cells], self._robot) & free)
        part = tile_floor(reach, walls.clearance[cells])
        rows, columns = np.divmod(part.anchor, part.bits.shape[1])
        part = replace(part, anchor=(rows + context.rows.start) * shape[1] + columns + context.columns.start)

        arrays = {field.name: getattr(self.floor, field.name).copy() for field in fields(Floor)[1:]}
        for name, array in arrays.items():
            array[affected] = getattr(part, name)[affected.within(context)]
        rim = np.ones(shape, bool)
        rim[BORDER:-BORDER, BORDER:-BORDER] = False
        for name in ("bits", "cells", "links"):  # kernels read a floor tile's neighbours unchecked
            arrays[name][rim] = 0
        return Floor(self.floor.origin, **arrays)
