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
STANDING_VIEW = 0.5  # s between the scans that a robot at rest adds
ON_A_SURFACE = 2.5  # times the noise
PER_METRE = 0.01  # m more for each metre of range
FEWEST_RETURNS = 30  # in known space; with fewer, a scan can neither prove a pose nor refute it
# A fit is the share of the returns in known space that lie on a known surface.
DOUBTFUL_FIT = 0.7  # below it, other guesses are tried
PROVING_FIT = 0.9  # below it, tracking is lost unless the last scan that was placed saw much the same
SEEN_BEFORE = 0.6  # as an overlap
BETTER = 0.1
MEDIAN_BEND = 0.6745 * math.sqrt(6)  # of normal noise with a deviation of 1


class Stage(NamedTuple):
    """Of a match. Its lengths, in metres, are for a lidar with FINE_NOISE."""

    within: float  # of a return, in which its surface is looked for
    spread: float  # over which that surface is smoothed
    tolerances: tuple[float, ...]  # in each round
    beams: int

    def for_noise(self, noise: float) -> "Stage":
        """Among noisy returns there is always one nearby, so they must be smoothed more, or any pose would fit."""
        scale = noise / FINE_NOISE
        tolerances = tuple(max(each, scale * FINE.tolerances[-1]) for each in self.tolerances)
        within, spread = max(self.within, scale * FINE.within), max(self.spread, scale * FINE.spread)
        return Stage(within, spread, tolerances, self.beams)


FINE_NOISE, MOST_NOISE = 0.014, 0.05  # m
ROUGH = Stage(within=0.15, spread=0.05, tolerances=(0.12, 0.06, 0.04), beams=120)
FINE = Stage(within=0.04, spread=0.025, tolerances=(0.03, 0.02), beams=500)


class Mapper:
    def __init__(self, robot: Robot, start: Pose, odometry: Pose) -> None:
        """The robot is at `start` on the map-to-be, when odometry says `odometry`."""
        self.correction = compose(start, invert(odometry))  # the odometry frame, in the map frame
        self.is_lost = False  # then the map stays as it is, until a scan fits it again
        self._start = start
        self._occupancy = Occupancy((robot.lidar_x, robot.lidar_y), robot.lidar_range)
        self._keyframe: Pose | None = None
        self._noise = FINE_NOISE  # of the ranges, m
        self._last: PlacedScan | None = None
        self._added: tuple[float, Pose] | None = None  # the stamp and the pose of the last scan in the map

    def live_map(self) -> LiveMap:
        """Call it after the first scan."""
        return self._occupancy.live_map()

    def update(self, stamp: float, odometry: Pose, points: Floats) -> Pose | None:
        """Take a scan's [return, xy] in the base frame. Returns its pose, or None if tracking is lost."""
        pose = compose(self.correction, odometry)
        if self._last:
            pose = self._track(self._last, pose, points)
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

    def _track(self, last: PlacedScan, predicted: Pose, points: Floats) -> Pose:
        near = points[np.hypot(*points.T) < MAPPED_WITHIN]
        if len(near) < FEWEST_RETURNS:  # out in the open, odometry has to do
            return predicted
        self._noise = min(max(_range_noise(near), FINE_NOISE), MOST_NOISE)
        pose, fit = self._place(last, predicted, near)
        is_unfamiliar = len(last.points) >= 2 * FEWEST_RETURNS and overlap(last, PlacedScan(pose, points)) < SEEN_BEFORE
        self.is_lost = fit < PROVING_FIT and is_unfamiliar
        return pose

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
        rough, fine = ROUGH.for_noise(self._noise), FINE.for_noise(self._noise)
        for within, spread, tolerances, beams in (rough, fine):
            pose = settle(SeenSurfaces(occupancy, *pose[:2], within, spread), pose, points, tolerances, beams)
        ends = moved(pose, points)
        misses, _ = SeenSurfaces(occupancy, *pose[:2], rough.within, fine.spread).distance_and_slope(ends @ (1, 1j))
        on_a_surface = np.abs(misses) < ON_A_SURFACE * self._noise + PER_METRE * np.hypot(*points.T)
        grid = Cells(occupancy.origin, occupancy.states.shape, RESOLUTION)
        known = int(np.sum(on_a_surface | (occupancy.states[grid.holding(ends)] != UNKNOWN)))
        return Match(pose, int(on_a_surface.sum()) / max(known, FEWEST_RETURNS, len(points) / 2))


def _range_noise(points: Floats) -> float:
    """From how far each range lies off its two neighbours' mean. Edges are too few to move the median."""
    bends = np.diff(np.hypot(*points.T), 2)
    return float(np.median(np.abs(bends)) / MEDIAN_BEND)
