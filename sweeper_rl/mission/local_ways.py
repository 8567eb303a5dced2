"""The easiest ways from the robot to the places around it, on a grid fine enough for gaps that it only just fits."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from sweeper_rl.core.geometry import wrap
from sweeper_rl.core.types import Bools, Floats, Pose
from sweeper_rl.maps.floor import CELL, NEIGHBOURS
from sweeper_rl.maps.layers import Disc, LayeredMap
from sweeper_rl.mission.trail import Place

REACH = 2.0  # m
STRIDE = 2  # cells of the map to one of this grid
LEAST_GAP, ROOMY_GAP = 0.002, 0.04  # m beside the body
# A metre of roomy floor costs 1. These are added to it:
TIGHT_TOLL = 10.0  # with no gap at all
AVOIDED_TOLL = 4.0  # where something hidden may be, or a trap
MARK_TOLL = 400.0  # for each metre by which the body would overlap the mark of a touch
TURN_TOLL = 2.0  # for each radian off the robot's heading, on the first stretch
FIRST_STRETCH = 0.1  # m


class LocalWays:
    """Arrays are [row, column] over its grid."""

    def __init__(
        self, layers: LayeredMap, pose: Pose, radius: float, movers: Sequence[Disc] = (), reach: float = REACH,
        crosses_touches: bool = False, dear: Sequence[Disc] = (),
    ) -> None:  # fmt: skip
        """With `crosses_touches`, what bumps and cliffs have marked is only dear, and not a wall. So is `dear`."""
        self._radius = radius
        window = layers.cells.around(*pose[:2], reach)
        rows, columns = (axis[::STRIDE, ::STRIDE] for axis in np.mgrid[window])
        self.places: Floats = layers.cells.centres(rows.ravel(), columns.ravel()).reshape(*rows.shape, 2)
        room = layers.allowed_room_in((rows, columns))
        self.from_touches = np.full(rows.shape, np.inf)
        if crosses_touches and layers.obstacles.felt[window].any():
            self.from_touches = _distances_to(layers.obstacles.felt[window])
            a_touch_is_nearest = self.from_touches < layers.obstacles.field.metres[rows, columns] + STRIDE * CELL
            room = np.where(a_touch_is_nearest, layers.fixed_room_in((rows, columns)), room)
        gaps = room - radius
        for mover in movers:
            gaps = np.minimum(gaps, self.distances_to(mover[:2]) - mover.radius - radius)

        from_robot = self.distances_to(pose[:2])
        self._start = int(from_robot.argmin())
        is_first = from_robot < FIRST_STRETCH
        # A robot that is too near to something already may leave, but not go nearer.
        fits = (gaps >= LEAST_GAP) | (is_first & (gaps >= gaps.flat[self._start]))
        tolls = 1 + TIGHT_TOLL * np.maximum(1 - gaps / ROOMY_GAP, 0) ** 2
        tolls += MARK_TOLL * np.maximum(radius + ROOMY_GAP - self.from_touches, 0)
        tolls += AVOIDED_TOLL * self.touches_any([*layers.avoided, *dear])
        east, north = (self.places[is_first] - pose[:2]).T
        tolls[is_first] += TURN_TOLL * np.abs([wrap(bearing - pose[2]) for bearing in np.arctan2(north, east)])

        costs, self._before = dijkstra(_graph(fits, tolls), False, self._start, return_predecessors=True)
        self.costs: Floats = costs.reshape(rows.shape)  # infinite where there is no way

    def distances_to(self, place: Sequence[float]) -> Floats:
        return np.asarray(np.hypot(self.places[..., 0] - place[0], self.places[..., 1] - place[1]))

    def touches_any(self, discs: Sequence[Disc]) -> Bools:
        """Where the body would."""
        touches = np.zeros(self.places.shape[:2], bool)
        for disc in discs:
            touches |= self.distances_to(disc[:2]) < disc.radius + self._radius
        return touches

    def to_the_best(self, drawbacks: Floats) -> list[Place]:
        """The way to the place whose cost and drawback are least together. It is empty if the robot is there."""
        totals = self.costs + drawbacks
        cell = int(totals.argmin()) if np.isfinite(totals.min()) else self._start
        way = []
        while cell != self._start:
            way.append(Place(*self.places.reshape(-1, 2)[cell].tolist()))
            cell = self._before[cell]
        return way[::-1]


def _distances_to(marked: Bools) -> Floats:
    """From cells of the map to metres over the grid."""
    on_the_grid = ndimage.maximum_filter(marked, STRIDE)[::STRIDE, ::STRIDE]
    return np.asarray(ndimage.distance_transform_edt(~on_the_grid) * STRIDE * CELL)


def _graph(fits: Bools, tolls: Floats) -> sparse.csr_matrix:
    """Each link is given in one direction only."""
    inner = np.zeros_like(fits)
    inner[1:-1, 1:-1] = fits[1:-1, 1:-1]
    cells = np.flatnonzero(inner)
    starts, ends, costs = [], [], []
    for dx, dy in (step for step in NEIGHBOURS if step > (0, 0)):
        offset = dx + dy * fits.shape[1]
        linked = cells[inner.flat[cells + offset]]
        starts.append(linked)
        ends.append(linked + offset)
        costs.append((tolls.flat[linked] + tolls.flat[linked + offset]) / 2 * math.hypot(dx, dy) * STRIDE * CELL)
    return sparse.csr_matrix((np.concatenate(costs), (np.concatenate(starts), np.concatenate(ends))), (fits.size,) * 2)
