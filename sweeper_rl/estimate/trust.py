"""How far a tracked pose can be trusted.

A scan that does not fit the map may mean a wrong pose, or a home that has changed. The scan before tells which.
"""

import math
from enum import Enum, auto

from sweeper_rl.core.geometry import between
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.estimate.drift import Drift
from sweeper_rl.estimate.learnt_walls import LearntWalls
from sweeper_rl.estimate.matching import TOLERANCES, Match, match, rated, search, settle
from sweeper_rl.estimate.overlap import aligned, overlap
from sweeper_rl.estimate.walls import Walls

# A fit is 1 if every return lies on a mapped wall, and 0 if none does.
SOME_FIT = 0.15  # below it, the map cannot even hold a pose that is known
CROWDED_FIT = 0.45  # people who step up to the robot all at once leave it this much
GOOD_FIT = 0.6  # from it on, a scan proves a pose that it does not contradict
AS_MAPPED_FIT = 0.78  # from it on, little is in sight that is not on the map
BETTER = 0.02  # by which a search must beat the pose that was being tracked
DIP, PLUNGE = 0.1, 0.25  # in the fit, from one scan to the next
THROUGH_SHARE = 0.3  # of the beams that fit, which may pass through walls in a scan that proves a pose
# An overlap is the share of a scan that the one before saw too.
SEEN_BEFORE = 0.6  # from it on, the robot has not been carried
ALL_NEW = 0.35  # below it, it has; in between, the map decides
LARGEST_CHANGE = 2.5  # m; scans that contradict a pose over a longer way are not due to furniture
# Tolerances so tight that furniture which was pushed a little aside pulls less. On ragged walls they stop short.
AMONG_FURNITURE = 0.05, 0.04, 0.04  # m
TWISTS = [0.18 * k for k in range(-4, 5)]  # rad by which a collision may turn the body, unknown to the wheels


class Level(Enum):
    UNPROVEN = auto()  # the pose is the localiser's word, so one scan can put it in doubt
    PROVEN = auto()  # it has fitted the map, and no scan since shows a carry
    BROKEN = auto()  # the robot is elsewhere, and a localiser that merely follows odometry is wrong too


class Trust:
    """Make a new one for a pose that has nothing to do with the last. `predicted` scans are placed by odometry."""

    def __init__(self, level: Level = Level.UNPROVEN) -> None:
        self.level = level
        self._last: PlacedScan | None = None
        self._last_fit = 0.0
        self._drift = Drift()
        self._contradicted_from: Pose | None = None

    def note(self, walls: Walls, scan: PlacedScan, fit: float) -> None:
        """Each scan, where it was finally placed."""
        self._last, self._last_fit = scan, fit
        if self.level is Level.UNPROVEN:
            if proves(walls, scan, fit):
                self.level, self._contradicted_from = Level.PROVEN, None
        elif fit >= GOOD_FIT or not walls.contradict(*scan, THROUGH_SHARE):
            self._contradicted_from = None
        else:
            self._contradicted_from = self._contradicted_from or scan.pose
            if math.dist(self._contradicted_from[:2], scan.pose[:2]) > LARGEST_CHANGE:
                self.level = Level.UNPROVEN

    def place(self, walls: LearntWalls, predicted: PlacedScan) -> Match:
        """For a proven pose. Where the map says little, or suddenly less, the scan before has its say."""
        best = self._follow(walls, *predicted)
        if self._last is None or self._is_routine(best):
            return best
        steadied = aligned(self._last, predicted)
        best = self._follow(walls, steadied, predicted.points)
        if best.fit < self._last_fit - DIP:  # the wheels may have slipped, or a foot pushed the robot
            pushed = search(walls.mapped, *predicted).pose
            best = self._better(best, self._follow(walls, pushed, predicted.points), predicted)
        if self._overlap(predicted, best.pose) < SEEN_BEFORE:
            twisted = _twisted(self._last, predicted)
            best = self._better(best, self._follow(walls, twisted, predicted.points), predicted)
        return best if best.fit >= SOME_FIT else best._replace(pose=steadied)

    def shows_a_carry(self, walls: Walls, predicted: PlacedScan, best: Match) -> bool:
        """Ask once for each scan."""
        if self._last is None:
            return False
        self._note_drift(self._last, predicted, best.pose)
        if self._drift.is_a_carry:
            self._last = None  # the room looks as it did, but that is no reason to carry on
            return True
        if self._is_routine(best):
            return False
        shared = max(self._overlap(predicted, predicted.pose), self._overlap(predicted, best.pose))
        if shared >= SEEN_BEFORE:
            return False
        has_plunged = best.fit < min(self._last_fit - PLUNGE, CROWDED_FIT)
        return shared < ALL_NEW or has_plunged or walls.contradict(best.pose, predicted.points, THROUGH_SHARE)

    def as_before(self, walls: Walls, predicted: PlacedScan) -> Match | None:
        """For a broken pose: the match, if the room looks as it did. Something may only have hidden it."""
        if self._last is None:
            return None
        best = match(walls, *predicted)
        is_back = best.fit >= self._last_fit - DIP and self._overlap(predicted, best.pose) >= SEEN_BEFORE
        return best if is_back else None

    def _follow(self, walls: LearntWalls, guess: Pose, points: Floats) -> Match:
        """The fit is the map's, so that it can be compared with that of a place where the robot has not been."""
        tolerances = TOLERANCES if self._last_fit >= AS_MAPPED_FIT else AMONG_FURNITURE
        return rated(walls.mapped, settle(walls, guess, points, tolerances), points)

    def _better(self, best: Match, rival: Match, scan: PlacedScan) -> Match:
        """The rival wins only if the map and the scan before both prefer it."""
        fits_better = rival.fit > best.fit + BETTER
        return rival if fits_better and self._overlap(scan, rival.pose) > self._overlap(scan, best.pose) else best

    def _note_drift(self, last: PlacedScan, predicted: PlacedScan, matched: Pose) -> None:
        by_wheels, by_lidar = between(last.pose, predicted.pose), between(last.pose, matched)
        if self._drift.unexplained(by_wheels, by_lidar):  # the map may only be mending an old error, so ask the scans
            by_lidar = between(last.pose, aligned(last, predicted._replace(pose=matched)))
        self._drift.add(by_wheels, by_lidar)

    def _is_routine(self, best: Match) -> bool:
        return best.fit >= max(GOOD_FIT, self._last_fit - DIP)

    def _overlap(self, scan: PlacedScan, pose: Pose) -> float:
        return overlap(self._last, scan._replace(pose=pose)) if self._last else 0.0


def _twisted(last: PlacedScan, predicted: PlacedScan) -> Pose:
    """Where the robot is if a collision turned it, whether it got as far as its wheels say or stuck at once."""
    places, yaw = (predicted.pose[:2], last.pose[:2]), predicted.pose[2]
    guesses = [(x, y, yaw + twist) for x, y in places for twist in TWISTS]
    poses = [aligned(last, predicted._replace(pose=guess)) for guess in guesses]
    return max(poses, key=lambda pose: overlap(last, predicted._replace(pose=pose)))


def proves(walls: Walls, scan: PlacedScan, fit: float) -> bool:
    return fit >= GOOD_FIT and not walls.contradict(*scan, THROUGH_SHARE)
