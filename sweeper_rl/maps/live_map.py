"""A map that is still being made. Each pixel is free, occupied or unknown."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from sweeper_rl.core.types import Array, Bools
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.window import Window

UNKNOWN, FREE, OCCUPIED = -1, 0, 100  # as in an OccupancyGrid
MAX_SPAN = 50.0  # m, the longer side of the rectangle around all that is known
BETWEEN_BEAMS = 0.1  # m; a stripe of unknown pixels up to this wide lies between two beams that both passed


@dataclass(frozen=True, eq=False)
class LiveMap:
    pixels: Array  # [row, column], row 0 lowest
    resolution: float
    origin: tuple[float, float]  # outer corner of pixel [0, 0]

    @property
    def grid(self) -> Cells:
        return Cells(self.origin, self.pixels.shape, self.resolution)

    @property
    def free(self) -> Bools:
        return np.asarray(self.pixels == FREE)

    @property
    def occupied(self) -> Bools:
        return np.asarray(self.pixels == OCCUPIED)

    @property
    def unknown(self) -> Bools:
        return np.asarray(self.pixels == UNKNOWN)

    @cached_property
    def known_window(self) -> Window | None:
        return Window.around(~self.unknown)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, bottom, right, top."""
        (x, y), (rows, columns) = self.origin, self.pixels.shape
        return x, y, x + columns * self.resolution, y + rows * self.resolution

    @property
    def is_too_large(self) -> bool:
        return bool(max(self.trimmed().pixels.shape) * self.resolution > MAX_SPAN)

    def is_same_as(self, other: "LiveMap") -> bool:
        return self.grid == other.grid and np.array_equal(self.pixels, other.pixels)

    def part(self, window: Window) -> "LiveMap":
        x, y = self.origin
        corner = x + window.columns.start * self.resolution, y + window.rows.start * self.resolution
        return LiveMap(self.pixels[window], self.resolution, (round(corner[0], 9), round(corner[1], 9)))

    def trimmed(self) -> "LiveMap":
        """Without its unknown margins."""
        return self.part(self.known_window) if self.known_window else self

    def resampled(self, grid: Cells) -> "LiveMap":
        """Whatever lies off this map is unknown."""
        padded = np.pad(self.pixels, 1, constant_values=UNKNOWN)
        indices = []
        for axis, count in zip((1, 0), grid.shape, strict=True):
            centres = grid.origin[axis] + (np.arange(count) + 0.5) * grid.side
            indices.append(np.floor((centres - self.origin[axis]) / self.resolution).astype(int) + 1)
        rows, columns = indices
        return LiveMap(padded.take(rows, 0, mode="clip").take(columns, 1, mode="clip"), grid.side, grid.origin)

    def without_stripes(self) -> "LiveMap":
        """Far from the lidar its beams lie further apart than the pixels, and a mapper leaves those between unknown."""
        reach = math.ceil(BETWEEN_BEAMS / 2 / self.resolution)
        is_between = ~grown(~grown(self.free, reach), reach) & self.unknown & ~grown(self.occupied, reach)
        return LiveMap(np.where(is_between, np.int8(FREE), self.pixels), self.resolution, self.origin)

    def without_islands(self, x: float, y: float) -> "LiveMap":
        """Only the free space that is joined to this place, and the faces of the walls around it."""
        parts, _ = ndimage.label(self.free)
        near = parts[self.grid.around(x, y, BETWEEN_BEAMS)]
        joined = self.free & np.isin(parts, near) if near.any() else self.free
        kept = joined | (self.occupied & grown(joined, 1))
        return LiveMap(np.where(kept, self.pixels, np.int8(UNKNOWN)), self.resolution, self.origin).trimmed()

    def scene(self) -> Scene:
        """As a job on the saved map sees it."""
        return Scene.from_grid(self.free, self.resolution, self.origin)


def grown(mask: Bools, reach: int) -> Bools:
    """By a square that reaches so many pixels each way. For a few, shifting is ten times as fast as SciPy's filter."""
    wide = mask.copy()
    for shift in range(1, reach + 1):
        wide[:, shift:] |= mask[:, :-shift]
        wide[:, :-shift] |= mask[:, shift:]
    square = wide.copy()
    for shift in range(1, reach + 1):
        square[shift:] |= wide[:-shift]
        square[:-shift] |= wide[shift:]
    return square
