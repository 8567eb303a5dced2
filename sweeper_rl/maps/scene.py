"""A scene: where the floor is free, and the walls around it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.errors import UserError


@dataclass(frozen=True, eq=False)
class Scene:
    free: Bools  # [row, column], row 0 lowest; the outermost pixels are never free
    resolution: float
    origin: tuple[float, float]  # outer corner of pixel [0, 0]
    exact_walls: Floats | None = None  # of a scene that was drawn from shapes

    @classmethod
    def from_grid(cls, free: Bools, resolution: float, origin: tuple[float, float]) -> "Scene":
        """Crop to the free pixels, so that cost follows the floor and not the canvas."""
        rows, columns = np.flatnonzero(free.any(axis=1)), np.flatnonzero(free.any(axis=0))
        if not rows.size:
            raise UserError("the map has no free cell; check its free_thresh and negate")
        cropped = np.pad(free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
        corner = origin[0] + (int(columns[0]) - 1) * resolution, origin[1] + (int(rows[0]) - 1) * resolution
        return cls(cropped, resolution, corner)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """Left, right, bottom, top."""
        x, y = self.origin
        rows, columns = self.free.shape
        return x, x + columns * self.resolution, y, y + rows * self.resolution

    @cached_property
    def walls(self) -> Floats:
        """[wall, end, xy]: the segments between free space and the rest."""
        if self.exact_walls is not None:
            return self.exact_walls
        pixels = np.concatenate([_level_edges(self.free), _level_edges(self.free.T)[..., ::-1]])
        return pixels * self.resolution + self.origin


def _level_edges(free: Bools) -> Floats:
    """Runs of pixel edges between one row and the next, in pixels."""
    edge = np.pad(free[1:] != free[:-1], ((0, 0), (1, 1)))
    rows, columns = np.nonzero(edge[:, 1:] != edge[:, :-1])
    return np.stack([columns, rows + 1], axis=-1).reshape(-1, 2, 2).astype(float)
