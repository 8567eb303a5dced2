"""The part of the floor that the robot works on now. To the drivers, all the rest looks swept."""

from typing import NamedTuple

import numpy as np
import shapely

from sweeper_rl.core.frames import UNKNOWN, pose_of
from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Array, Bools, Floats, Records
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.floor import SIDE, Floor
from sweeper_rl.maps.regions import Region, joined_bits

GOAL_RADIUS = 0.12  # m


class Focus(NamedTuple):
    bits: Array  # [row, column] over tiles
    is_a_goal: bool = False  # a place to drive to, which looks unswept however often the robot passes

    @classmethod
    def goal(cls, x: float, y: float, floor: Floor) -> "Focus":
        return cls(joined_bits([Region.of(shapely.Point(x, y).buffer(GOAL_RADIUS), floor)], floor), is_a_goal=True)

    def wanted(self, untouched: Array) -> Array:
        return self.bits if self.is_a_goal else self.bits & untouched

    def narrowed(self, frames: Records, cells: Cells) -> Records:
        """[1, step] frames without the litter that lies elsewhere, which would draw the robot away."""
        frames = with_litter_in(np.zeros_like(self.bits) if self.is_a_goal else self.bits, frames, cells)
        frames["litter_total"] = UNKNOWN
        frames["roller_off"] |= self.is_a_goal
        return frames


def with_litter_in(bits: Array, frames: Records, cells: Cells) -> Records:
    """A copy of [1, step] frames, which shows only the litter on these tiles' bits."""
    frames = frames.copy()
    for step in np.flatnonzero(frames["seen"][0]):
        frame = frames[0, step]
        seen = frame["seen_at"][: frame["seen"]]
        here = seen[is_set(bits, cells, moved(pose_of(frame), seen))]
        frame["seen"] = len(here)
        frame["seen_at"][: len(here)] = here
    return frames


def is_set(bits: Array, cells: Cells, places: Floats) -> Bools:
    """The bit of each [place, xy], among tiles' bits."""
    rows, columns = cells.holding(places)
    within = (rows % SIDE * SIDE + columns % SIDE).astype(np.uint64)
    return np.asarray((bits[rows // SIDE, columns // SIDE] >> within) & np.uint64(1), bool)
