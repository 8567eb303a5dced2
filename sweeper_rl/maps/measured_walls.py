"""Where the mapped walls really stand. A map is a few centimetres off, and the robot passes walls closer than that.

Each stretch of wall has an offset: the mean distance of the lidar's returns from the mapped face, toward the floor.
A mapped piece of furniture may also be gone altogether.
"""

import numpy as np
from scipy import ndimage

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Bools, Floats, Ints, Pose
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.clearance import ClearanceField
from sweeper_rl.maps.distance import signed_distance
from sweeper_rl.maps.floor import CELL, fine_grid
from sweeper_rl.maps.freed import FreedFloor
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.sight import Sight
from sweeper_rl.maps.window import Window

PATCH_CELLS = 4  # along a patch, which holds one offset
STAND_OFF = 0.03  # m before a face at which its patch lies, so that a thin wall's two faces have different ones
MOST_OFFSET = 0.065  # m; a return further from a mapped wall is of something else
RANGE = 2.0  # m; further off, the pose's error outweighs the map's
NEAR = 0.7  # m at which a return counts half
ENOUGH = 6.0  # near returns on a patch and its neighbours, before their mean is believed
MEMORY = 40.0  # near returns on a patch
FIRST_MOVE = 0.008  # m by which the mean must leave the mapped face, so that noise moves no wall
LATER_MOVE = 0.005  # m by which it must leave the offset in use
FEW_REVISIONS = 10
EXACT_WITHIN = 0.4  # m from a wall, within which clearance stays exact
NEIGHBOURS = np.array([0.5, 1.0, 0.5])
AROUND_A_CORNER = np.ones(5)  # the far side of a door jamb is hidden, and most likely as far off as its near side
RIM = len(AROUND_A_CORNER) // 2


class MeasuredWalls:
    """Arrays are [row, column] over the cells of the map's floor. Nothing changes where the map is right."""

    def __init__(self, mapped: Scene, exact_within: float = EXACT_WITHIN) -> None:
        free = self._lay_out(mapped)
        self.mapped_distance = signed_distance(free, CELL).astype(np.float32)
        self.field = ClearanceField(free, self.mapped_distance, exact_within)
        has_wall = ~free.reshape(-1, PATCH_CELLS, free.shape[1] // PATCH_CELLS, PATCH_CELLS).all(axis=(1, 3))
        self._begin_measuring(may_free=np.asarray(has_wall))

    def _lay_out(self, mapped: Scene) -> Bools:
        """Returns the free cells."""
        free, self.origin = fine_grid(mapped)
        self.cells = Cells(self.origin, free.shape)
        return free

    def _begin_measuring(self, may_free: Bools) -> None:
        """`may_free` are the patches whose wall may turn out to have gone."""
        patches = self.cells.coarser(PATCH_CELLS)
        self.offsets = np.zeros(patches.shape, np.float32)
        self._weights, self._sums = np.zeros(patches.shape, np.float32), np.zeros(patches.shape, np.float32)
        self._furniture = FreedFloor(patches, may_free)

    @property
    def free(self) -> Bools:
        return self.field.free

    @property
    def clearance(self) -> Floats:
        return self.field.metres

    @property
    def revision(self) -> int:
        """It counts the changes to `free` and `clearance`."""
        return self.field.revision

    @property
    def differ_from_map(self) -> bool:
        """By more than a stray patch or two, such as a slanted wall's pixels give."""
        return self.revision > FEW_REVISIONS

    def see(self, pose: Pose, points: Floats) -> None:
        """Take a scan's [return, xy] in the base frame, from a pose that was matched to the map."""
        points = points[np.hypot(*points.T) < RANGE]
        beams = moved(pose, points) - pose[:2]
        x, y = (beams + pose[:2] - self.origin).T / CELL - 0.5
        cells = np.array([y, x])  # [(row, column), return], from the first cell's centre

        def distance_at(rows_on: int, columns_on: int) -> Floats:
            shifted = cells + np.array([[rows_on], [columns_on]])
            return np.asarray(ndimage.map_coordinates(self.mapped_distance, shifted, order=1, cval=-1))

        offsets = distance_at(0, 0)
        slopes = np.array([distance_at(1, 0) - distance_at(-1, 0), distance_at(0, 1) - distance_at(0, -1)])
        faces_lidar = slopes[0] * beams[:, 1] + slopes[1] * beams[:, 0] < 0
        on_wall = faces_lidar & (np.abs(offsets) < MOST_OFFSET)
        if not on_wall.any():
            return
        rows, columns = self._patches(cells[:, on_wall], offsets[on_wall], slopes[:, on_wall])
        weights = 1 / (1 + (np.hypot(*points[on_wall].T) / NEAR) ** 2)
        np.add.at(self._weights, (rows, columns), weights)
        np.add.at(self._sums, (rows, columns), weights * offsets[on_wall])
        seen = Window(slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1))
        self._update_offsets(seen.grown(2 * RIM, self.offsets.shape))

    def see_through(self, sight: Sight) -> None:
        """Free the floor of mapped furniture that has gone."""
        if freed := self._furniture.see(sight):
            self._move_walls(freed)

    def is_freed(self, cells: tuple[Ints, Ints]) -> Bools:
        rows, columns = cells
        return np.asarray(self._furniture.freed[rows // PATCH_CELLS, columns // PATCH_CELLS])

    def restore(self, offsets: Floats) -> None:
        """Take up the offsets of an earlier job on this map."""
        changed = Window.around(offsets != self.offsets)
        self.offsets[:] = offsets
        if changed:
            self._move_walls(changed)

    def _patches(self, cells: Floats, distances: Floats, slopes: Floats) -> tuple[Ints, Ints]:
        """Row and column of the patch before the nearest face. `cells` and `slopes` are [(row, column), ...]."""
        outward = slopes / np.maximum(np.hypot(*slopes), 1e-6)
        rows, columns = ((cells + 0.5 + outward * (STAND_OFF - distances) / CELL) // PATCH_CELLS).astype(int)
        return rows.clip(0, self.offsets.shape[0] - 1), columns.clip(0, self.offsets.shape[1] - 1)

    def _update_offsets(self, patches: Window) -> None:
        fading = MEMORY / np.maximum(self._weights[patches], MEMORY)
        self._weights[patches] *= fading
        self._sums[patches] *= fading
        near_weights, near_means = self._pooled(patches, NEIGHBOURS)
        wide_weights, wide_means = self._pooled(patches, AROUND_A_CORNER)
        means = np.where(near_weights >= ENOUGH, near_means, wide_means)
        known = (near_weights >= ENOUGH) | (wide_weights >= 2 * ENOUGH)
        least = np.where(self.offsets[patches] == 0, FIRST_MOVE, LATER_MOVE)
        stale = known & (np.abs(means - self.offsets[patches]) > least)
        stale[:RIM] = stale[-RIM:] = stale[:, :RIM] = stale[:, -RIM:] = False  # their neighbours lie outside
        if changed := Window.around(stale):
            self.offsets[patches][stale] = means[stale]
            self._move_walls(changed.placed_in(patches))

    def _pooled(self, patches: Window, kernel: Floats) -> tuple[Floats, Floats]:
        """The weight and the mean of the returns on each patch and those around it."""
        both = np.array([self._weights[patches], self._sums[patches]])
        weights, sums = ndimage.convolve1d(ndimage.convolve1d(both, kernel, axis=1), kernel, axis=2)
        return weights, sums / np.maximum(weights, ENOUGH)

    def _move_walls(self, patches: Window) -> None:
        patches = patches.grown(2, self.offsets.shape)
        cells = patches.finer(PATCH_CELLS)
        distances = self.mapped_distance[cells]
        band = np.abs(distances) < MOST_OFFSET
        band[[0, -1]] = band[:, [0, -1]] = False
        rows, columns = np.nonzero(band)
        slopes = np.array(
            [
                distances[rows + 1, columns] - distances[rows - 1, columns],
                distances[rows, columns + 1] - distances[rows, columns - 1],
            ]
        )
        places = np.array([rows + cells.rows.start, columns + cells.columns.start], float)
        free = self.free[cells].copy()
        free[1:-1, 1:-1] = distances[1:-1, 1:-1] > 0
        free[band] = distances[band] > self.offsets[self._patches(places, distances[band], slopes)]
        free |= self._furniture.freed[patches].repeat(PATCH_CELLS, axis=0).repeat(PATCH_CELLS, axis=1)
        self.field.set_free(cells, free)
