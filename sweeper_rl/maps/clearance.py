"""The distance to the nearest blocked cell, kept up to date while a few cells at a time change."""

import math

import numpy as np

from sweeper_rl.core.kernel import allocating_kernel
from sweeper_rl.core.types import Bools, Floats, Ints
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.window import Window


class ClearanceField:
    """Arrays are [row, column] over cells."""

    def __init__(self, free: Bools, at_first: Floats, exact_within: float) -> None:
        """Beyond `exact_within` metres of any blocked cell, the clearance is the greater of that and `at_first`."""
        self.free = free
        self.metres: Floats = np.maximum(at_first, 0)
        self.revision = 0  # counts the changes
        self._at_first = at_first
        self._reach = math.ceil(exact_within / CELL)
        self._changed: Window | None = None

    def set_free(self, cells: Window, free: Bools) -> None:
        if not (changed := Window.around(free != self.free[cells])):
            return
        self.free[cells] = free
        affected = changed.placed_in(cells).grown(self._reach, self.free.shape)
        context = affected.grown(self._reach, self.free.shape)
        rows, columns = affected.within(context)
        blocked = ~self.free[context]
        squares = _squared_distances(blocked, self._reach, rows.start, rows.stop, columns.start, columns.stop)
        measured = np.maximum(np.sqrt(squares) - 0.5, 0) * CELL
        far = np.maximum(self._at_first[affected], (self._reach - 0.5) * CELL)
        self.metres[affected] = np.where(squares <= self._reach**2, measured, far)
        self._changed = affected.joined(self._changed)
        self.revision += 1

    def take_changes(self) -> Window | None:
        """Where `metres` has changed since the last call."""
        changed, self._changed = self._changed, None
        return changed


def near_distance(free: Bools, window: Window, reach: int) -> Floats:
    """Cells from each centre in the window to the nearest face, and negative inside a wall. It stops at `reach`."""
    context = window.grown(reach, free.shape)
    rows, columns = window.within(context)
    to_wall, to_floor = (
        np.sqrt(_squared_distances(blocked, reach, rows.start, rows.stop, columns.start, columns.stop), dtype="f4")
        for blocked in (~free[context], free[context].copy())
    )
    return np.asarray(np.where(free[window], to_wall - 0.5, 0.5 - to_floor).clip(-reach, reach))


@allocating_kernel
def _squared_distances(blocked: Bools, reach: int, bottom: int, top: int, left: int, right: int) -> Ints:
    """In cells, for one rectangle, and exact up to `reach`. SciPy's transform takes ten times as long."""
    rows, columns = blocked.shape
    along_row = np.empty((rows, columns), np.int32)
    for row in range(rows):
        run = reach + 1
        for column in range(columns):
            run = 0 if blocked[row, column] else min(run + 1, reach + 1)
            along_row[row, column] = run
        for column in range(columns - 1, -1, -1):
            run = min(run + 1, along_row[row, column])
            along_row[row, column] = run * run

    squares = np.full((top - bottom, right - left), (reach + 1) ** 2, np.int32)
    for row in range(bottom, top):
        best = squares[row - bottom]
        for other in range(max(row - reach, 0), min(row + reach + 1, rows)):
            rise, beside = np.int32((row - other) ** 2), along_row[other, left:right]
            for k in range(len(best)):
                best[k] = min(best[k], np.int32(beside[k] + rise))
    return squares
