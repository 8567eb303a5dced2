"""The pose on a map that a mapper is still making.

The mapper's word on the pose and its map do not come together. After a loop closure its pose jumps at once, and the
corrected map follows seconds later. The robot drives by the map, so it keeps to the pose that fits the map in hand.
"""

import math

import numpy as np

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.matching import Match, rated, settle
from sweeper_rl.estimate.overlap import apart
from sweeper_rl.estimate.partial_walls import FEWEST_RETURNS, PartialWalls
from sweeper_rl.estimate.tracker import MEASURING_FIT, PoseTracker, Returns
from sweeper_rl.estimate.trust import BETTER, GOOD_FIT
from sweeper_rl.maps.live_map import LiveMap

AGREED = 0.06  # m or rad between the mapper's pose and the matched one; its pixels are about as large
REDRAWN_AFTER = 0.8  # m of travel on one map


class LiveTracker(PoseTracker):
    can_be_searched = False

    def __init__(self) -> None:
        super().__init__()
        self.mapper_is_lost = False  # if it says so
        self._live: LiveMap | None = None
        self._near: PartialWalls | None = None
        self._drawn_at: Pose | None = None  # where `_near` was cut from the map in hand

    @property
    def walls(self) -> PartialWalls | None:
        return self._near

    @staticmethod
    def warm_up() -> None:
        """So that no kernel is compiled when the first map comes."""
        PartialWalls(LiveMap(np.zeros((2, 2), np.int8), 0.05, (0.0, 0.0)))

    def use_live_map(self, live: LiveMap) -> None:
        self._live, self._drawn_at = live, None
        if self.scan:
            self._refine(self.scan)

    def check(self, lost_share: float, steps: int) -> None:
        is_in_doubt = self.mapper_is_lost or self.is_contradicted(lost_share)
        self.doubts = max(self.doubts + steps, 1) if is_in_doubt else 0

    def add_given_pose(self, stamp: float, pose: Pose) -> None:
        """No one but the mapper knows its frame."""

    def _refine(self, scan: Returns) -> None:
        if not (self._live and self.correction and self._localisers and (odometry := self.odometry.at(scan.stamp))):
            return
        predicted, mappers = compose(self.correction, odometry), compose(self._localisers, odometry)
        if not (self._near and self._drawn_at) or math.dist(predicted[:2], self._drawn_at[:2]) > REDRAWN_AFTER:
            self._near, self._drawn_at = PartialWalls.around(self._live, predicted), predicted
        best = _match(self._near, predicted, scan)
        if best.fit < GOOD_FIT or apart(best.pose, mappers) > AGREED:
            rival = _match(self._near, mappers, scan)
            best = best if best.fit >= MEASURING_FIT and best.fit > rival.fit + BETTER else rival
        self._suggestion, self._matched = None, best.fit >= MEASURING_FIT
        self._well_matched = PlacedScan(best.pose, scan.points) if self._matched else None
        self.correction = compose(best.pose if self._matched else mappers, invert(odometry))


def _match(walls: PartialWalls, guess: Pose, scan: Returns) -> Match:
    """By the returns that the map could explain."""
    points = walls.in_known_space(guess, scan.points)
    if len(points) < FEWEST_RETURNS:
        return Match(guess, 0.0)
    return rated(walls, settle(walls, guess, points), points)
