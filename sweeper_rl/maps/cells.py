"""From metres on the map to the rows and columns of a grid, and back."""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.types import Floats, Ints
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.window import Window


class Cells(NamedTuple):
    origin: tuple[float, float]
    shape: tuple[int, ...]
    side: float = CELL  # m

    @property
    def whole(self) -> Window:
        return Window(slice(0, self.shape[0]), slice(0, self.shape[1]))

    def coarser(self, factor: int) -> "Cells":
        return Cells(self.origin, tuple(count // factor for count in self.shape), self.side * factor)

    def holding(self, places: Floats) -> tuple[Ints, Ints]:
        """The rows and columns of [place, xy]. A place off the grid gets the nearest cell on its rim."""
        columns, rows = ((places - self.origin) // self.side).astype(int).T
        return np.clip(rows, 0, self.shape[0] - 1), np.clip(columns, 0, self.shape[1] - 1)

    def centres(self, rows: Ints, columns: Ints) -> Floats:
        """[cell, xy]"""
        return np.asarray((np.column_stack([columns, rows]) + 0.5) * self.side + self.origin)

    def around(self, x: float, y: float, reach: float) -> Window:
        row, column = map(int, self.holding(np.array([x, y])))
        return Window(slice(row, row + 1), slice(column, column + 1)).grown(math.ceil(reach / self.side), self.shape)

    def covering(self, bounds: tuple[float, float, float, float]) -> Window:
        """Of the cells under (left, bottom, right, top). It holds one cell at least, even for bounds off the grid."""
        (bottom, top), (left, right) = self.holding(np.reshape(bounds, (2, 2)))
        return Window(slice(int(bottom), int(top) + 1), slice(int(left), int(right) + 1))

    def distances(self, window: Window, x: float, y: float) -> Floats:
        """[row, column] metres from each centre in the window to a point."""
        rows, columns = np.ogrid[window]
        dx = (self.origin[0] + (columns + 0.5) * self.side - x).astype(np.float32)
        dy = (self.origin[1] + (rows + 0.5) * self.side - y).astype(np.float32)
        return np.asarray(np.sqrt(dx * dx + dy * dy))
