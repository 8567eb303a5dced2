"""The walls' layer of a job whose map grows. The robot keeps off unknown space too, until it has seen it."""

import math

import numpy as np

from sweeper_rl.maps.canvas import PIXEL_CELLS
from sweeper_rl.maps.clearance import ClearanceField, near_distance
from sweeper_rl.maps.floor import BORDER, CELL, SIDE
from sweeper_rl.maps.live_map import LiveMap, grown
from sweeper_rl.maps.measured_walls import PATCH_CELLS, MeasuredWalls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.sight import Sight
from sweeper_rl.maps.window import Window

MEASURED_WITHIN = 0.15  # m of a face; further off, `mapped_distance` only says that much
OBSERVED_WITHIN = 0.52  # m; the network tells clearances apart up to here


class GrowingWalls(MeasuredWalls):
    """It starts with no floor. `mapped` gives only the size and the place of the canvas."""

    def __init__(self, mapped: Scene, exact_within: float) -> None:
        self._lay_out(mapped)
        self.mapped_distance = np.full(self.cells.shape, -MEASURED_WITHIN, np.float32)
        self._mapped_free = np.zeros(self.cells.shape, bool)
        nothing_known = np.broadcast_to(np.float32(0), self.cells.shape)
        self.field = ClearanceField(self._mapped_free.copy(), nothing_known, max(exact_within, OBSERVED_WITHIN))
        self._begin_measuring(may_free=np.zeros(self.cells.coarser(PATCH_CELLS).shape, bool))

    def see_through(self, sight: Sight) -> None:
        """The mapper frees the floor itself."""

    def redraw(self, picture: LiveMap, pixels: Window) -> None:
        """Take up this window of the canvas's picture."""
        rim = BORDER * SIDE
        cells = Window(*(slice(span.start + rim, span.stop + rim) for span in pixels.finer(PIXEL_CELLS)))
        free = picture.part(pixels).free.repeat(PIXEL_CELLS, axis=0).repeat(PIXEL_CELLS, axis=1)
        reach = math.ceil(MEASURED_WITHIN / CELL / PATCH_CELLS) * PATCH_CELLS
        affected = cells.grown(reach, self.cells.shape)
        before = self._mapped_free[affected].copy()
        self._mapped_free[cells] = free
        self.mapped_distance[affected] = near_distance(self._mapped_free, affected, reach) * CELL

        changed, patches = before != self._mapped_free[affected], affected.coarser(PATCH_CELLS)
        has_moved = changed.reshape(-1, PATCH_CELLS, changed.shape[1] // PATCH_CELLS, PATCH_CELLS).any(axis=(1, 3))
        for measured in (self.offsets, self._weights, self._sums):  # from a face that is no longer there
            measured[patches][grown(has_moved, 1)] = 0
        self._move_walls(patches)
