"""What a job has left unswept, where and why."""

from enum import Enum
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sweeper_rl.core.types import Array, Bools
from sweeper_rl.maps.floor import CELL, SIDE, TILE_CELLS, count_cells
from sweeper_rl.maps.pockets import CutOff
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.findings import out_of_reach
from sweeper_rl.mission.touches import Hidden

SMALLEST = 0.15  # m²; less is a sliver
BESIDE = 5  # tiles from where the robot was at a touch
NAMED = 3  # in a sentence


class Why(Enum):
    BLOCKED = "behind a blockage"
    DROP = "at a drop"
    LOW_THING = "at a low obstacle"
    COVERED = "under something that is not on the map"
    TOO_TIGHT = "too tight to reach"
    NOT_YET = "not reached before the job ended"


class Leftover(NamedTuple):
    why: Why
    area: float  # m²
    x: float  # of a place in it
    y: float

    def __str__(self) -> str:
        return f"{self.area:.1f} m^2 {self.why.value} near ({self.x:.1f}, {self.y:.1f})"


def list_leftovers(coverage: Coverage) -> list[Leftover]:
    """The largest first. It includes mapped floor that is no floor today, and so does not count against coverage."""
    tiles = coverage.map.cells.coarser(SIDE)
    unswept = count_cells((coverage.floor.bits | coverage.mapped.floor.bits) & coverage.wanted)
    unlisted = unswept >= TILE_CELLS // 2
    leftovers = []
    for why, where in _reasons(coverage, unswept).items():
        patches, count = ndimage.label(where & unlisted)
        unlisted &= ~where
        areas = np.bincount(patches.ravel(), unswept.ravel(), count + 1) * CELL**2
        for patch in np.flatnonzero(areas[1:] >= SMALLEST) + 1:
            places = tiles.centres(*np.nonzero(patches == patch))
            x, y = places[np.hypot(*(places - places.mean(axis=0)).T).argmin()].tolist()
            leftovers.append(Leftover(why, float(areas[patch]), x, y))
    return sorted(leftovers, key=lambda leftover: -leftover.area)


def in_words(leftovers: list[Leftover]) -> str:
    more = [f"and {len(leftovers) - NAMED} smaller places"] * (len(leftovers) > NAMED)
    return "; ".join([*map(str, leftovers[:NAMED]), *more])


def _reasons(coverage: Coverage, unswept: Array) -> dict[Why, Bools]:
    """The tiles to which each may apply. The first that does is given."""
    blocked = ndimage.binary_dilation(coverage.cut_off == CutOff.BLOCKED)
    is_no_floor = count_cells(coverage.floor.bits & coverage.wanted) < unswept / 2
    by_an_obstacle = ndimage.maximum_filter(coverage.map.obstacles.field.metres[::SIDE, ::SIDE] < 0.1, 2 * BESIDE + 1)
    out_of_its_reach = is_no_floor | out_of_reach(coverage)
    return {
        Why.BLOCKED: blocked,
        Why.DROP: out_of_its_reach & _beside(coverage, Hidden.DROP, 2 * BESIDE),
        Why.LOW_THING: out_of_its_reach & _beside(coverage, Hidden.LOW_THING, BESIDE),
        Why.COVERED: is_no_floor & (by_an_obstacle | (coverage.cut_off == CutOff.COVERED)),
        Why.TOO_TIGHT: out_of_its_reach,
        Why.NOT_YET: np.ones_like(blocked),
    }


def _beside(coverage: Coverage, hidden: Hidden, reach: int) -> Bools:
    places = [touch.pose[:2] for touch in coverage.surroundings.touches.all if touch.of is hidden]
    touched = np.zeros(coverage.floor.bits.shape, bool)
    touched[coverage.map.cells.coarser(SIDE).holding(np.array(places).reshape(-1, 2))] = True
    return np.asarray(ndimage.maximum_filter(touched, 2 * reach + 1))
