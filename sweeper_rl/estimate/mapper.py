"""A small mapper for homes: match each scan to the surfaces seen so far, and add it to them.

It closes no loops. In a home the robot soon sees old walls again, before the error has grown beyond a match.
"""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import between, compose, invert, moved
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.estimate.matching import Match, settle
from sweeper_rl.estimate.occupancy import MAPPED_WITHIN, RESOLUTION, Occupancy
from sweeper_rl.estimate.overlap import apart, overlap
from sweeper_rl.estimate.surfaces import SeenSurfaces
from sweeper_rl.estimate.trust import TWISTS
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.live_map import MAX_SPAN, UNKNOWN, LiveMap

NEW_VIEW = 0.05  # m or rad from the last scan that was added
# The surfaces are drawn from few scans. Each one's small error would otherwise pull the next along, and the map bend.
NEW_KEYFRAME = 0.3  # m or rad
STANDING_VIEW = 1.0  # s between the scans that a robot at rest adds
ON_A_SURFACE = 0.04  # m
FEWEST_RETURNS = 30  # in known space; with fewer, a scan can neither prove a pose nor refute it
# A fit is the share of the returns in known space that lie on a known surface.
DOUBTFUL_FIT = 0.7  # below it, other guesses are tried
LEAST_FIT = 0.45  # below it, tracking is lost unless the scan before saw the same
SEEN_BEFORE = 0.6  # as an overlap
REGAINED_FIT = 0.8
BETTER = 0.1


class Pass(NamedTuple):
    """One stage of a match."""

    within: float  # m from a return, in which its surface is looked for
    tolerances: tuple[float, ...]  # m, in each round
    beams: int


ROUGH = Pass(within=0.15, tolerances=(0.12, 0.06, 0.04), beams=120)
FINE = Pass(within=0.04, tolerances=(0.03, 0.02), beams=500)


class Mapper:
    def __init__(self, robot: Robot, start: Pose, odometry: Pose) -> None:
        """The robot is at `start` on the map-to-be, when odometry says `odometry`."""
        self.correction = compose(start, invert(odometry))  # the odometry frame, in the map frame
        self.is_lost = False  # then the map stays as it is, until a scan fits it again
        self._start = start
        self._occupancy = Occupancy((robot.lidar_x, robot.lidar_y), robot.lidar_range)
        self._keyframe: Pose | None = None
        self._last: PlacedScan | None = None
        self._added: tuple[float, Pose] | None = None  # the stamp and the pose of the last scan in the map

    def live_map(self) -> LiveMap:
        """Call it after the first scan."""
        return self._occupancy.live_map()

    def update(self, stamp: float, odometry: Pose, points: Floats) -> Pose | None:
        """Take a scan's [return, xy] in the base frame. Returns its pose, or None if tracking is lost."""
        pose = compose(self.correction, odometry)
        if self._last and len(points):
            pose, fit = self._place(self._last, pose, points[np.hypot(*points.T) < MAPPED_WITHIN])
            if self.is_lost:
                self.is_lost = fit < REGAINED_FIT
            else:
                self.is_lost = fit < LEAST_FIT and overlap(self._last, PlacedScan(pose, points)) < SEEN_BEFORE
        if self.is_lost:
            return None
        self.correction = compose(pose, invert(odometry))
        self.add(stamp, PlacedScan(pose, points))
        return pose

    def add(self, stamp: float, scan: PlacedScan) -> None:
        """One whose pose is known. The map stops growing a little past its largest size."""
        self._last = scan
        if self._added and apart(self._added[1], scan.pose) < NEW_VIEW and 0 <= stamp - self._added[0] < STANDING_VIEW:
            return
        if math.dist(scan.pose[:2], self._start[:2]) < MAX_SPAN:
            self._added = stamp, scan.pose
            is_a_keyframe = not self._keyframe or apart(self._keyframe, scan.pose) >= NEW_KEYFRAME
            self._keyframe = scan.pose if is_a_keyframe else self._keyframe
            self._occupancy.add(*scan, is_a_keyframe)

    def _place(self, last: PlacedScan, predicted: Pose, points: Floats) -> Match:
        best = self._match(predicted, points)
        if best.fit >= DOUBTFUL_FIT and not self.is_lost:
            return best
        # The wheels may have slipped, a collision may have turned the body, or odometry may have begun anew.
        turned = between(last.pose, predicted)[2]
        guesses = [compose(predicted, (0.0, 0.0, twist)) for twist in TWISTS]
        guesses += [compose(last.pose, (0.0, 0.0, turn)) for turn in (0.0, turned)]
        rival = max((self._match(guess, points) for guess in guesses), key=lambda match: match.fit)
        return rival if rival.fit > best.fit + BETTER else best

    def _match(self, guess: Pose, points: Floats) -> Match:
        occupancy, pose = self._occupancy, guess
        for stage in (ROUGH, FINE):
            surfaces = SeenSurfaces(occupancy, *guess[:2], stage.within)
            pose = settle(surfaces, pose, points, stage.tolerances, stage.beams)
        ends = moved(pose, points)
        misses, _ = surfaces.distance_and_slope(ends @ (1, 1j))
        on_a_surface = np.abs(misses) < ON_A_SURFACE
        grid = Cells(occupancy.origin, occupancy.states.shape, RESOLUTION)
        known = int(np.sum(on_a_surface | (occupancy.states[grid.holding(ends)] != UNKNOWN)))
        if len(points) < FEWEST_RETURNS:  # out in the open, odometry has to do
            return Match(pose, DOUBTFUL_FIT)
        return Match(pose, int(on_a_surface.sum()) / max(known, FEWEST_RETURNS, len(points) / 2))
