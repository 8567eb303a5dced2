"""The path of a job on a live map, kept so that the swept floor can be painted again when the mapper corrects itself.

A loop closure moves old parts of the map little, and new parts much. No mapper says how. So the path is kept in
short stretches, each with a scan, and each stretch moves to wherever its scan fits the corrected map.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.geometry import compose, invert, moved
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Pose, Records
from sweeper_rl.estimate.matching import Match, match, rated, search
from sweeper_rl.estimate.overlap import apart, spread_out
from sweeper_rl.estimate.partial_walls import FEWEST_RETURNS, PartialWalls

ENDS = ("from_x", "from_y", "from_yaw"), ("x", "y", "yaw")
SWEPT_STEP = np.dtype([*((name, "f8") for end in ENDS for name in end), ("roller_off", "?")], align=True)
STRETCH = 1.0  # m from its start, at which the next begins
KEPT_RETURNS = 90
JUMP = 0.04  # m or rad by which the pose or a stretch must move, for that to be a correction
SAMPLED = 12  # stretches that are tried, to see whether the map has moved
FEWEST_MOVED = 3  # stretches, or half of a short path; fewer may be poor matches
FITS = 0.6  # as a match's fit
BETTER = 0.08  # by which a stretch must fit another place better than its own
UNMOVED: Pose = (0.0, 0.0, 0.0)


@dataclass
class Stretch:
    start: Pose
    jump: Pose  # the correction of the pose just before it, in the map's frame
    steps: list[Records] = field(default_factory=list)
    scan: PlacedScan | None = None

    def joined(self) -> Records:
        self.steps = [np.concatenate(self.steps, dtype=SWEPT_STEP)]
        return self.steps[0]

    def move(self, correction: Pose) -> None:
        steps = self.joined()
        for x, y, yaw in ENDS:
            steps[x], steps[y] = moved(correction, np.column_stack([steps[x], steps[y]])).T
            steps[yaw] += correction[2]
        self.start = compose(correction, self.start)
        self.scan = self.scan and self.scan._replace(pose=compose(correction, self.scan.pose))


class SweptPath:
    def __init__(self) -> None:
        self._stretches: list[Stretch] = []
        self._end: Pose | None = None
        self.has_jumped = False  # since the path was last laid on a map

    def steps(self) -> Iterator[Records]:
        return (stretch.joined() for stretch in self._stretches)

    def extend(self, frames: Records, scan: PlacedScan | None) -> None:
        """By [step] frames."""
        steps = frames[list(SWEPT_STEP.names or ())].astype(SWEPT_STEP)
        start = float(steps["from_x"][0]), float(steps["from_y"][0]), float(steps["from_yaw"][0])
        before, self._end = self._end or start, pose_of(frames[-1])
        has_jumped = math.dist(before[:2], start[:2]) > JUMP or apart(before, start) > 3 * JUMP
        self.has_jumped |= has_jumped
        if has_jumped or not self._stretches or math.dist(self._stretches[-1].start[:2], start[:2]) > STRETCH:
            self._stretches.append(Stretch(start, compose(start, invert(before)) if has_jumped else UNMOVED))
        stretch = self._stretches[-1]
        if stretch.steps and apart(before, self._end) < 1e-4:  # a parked robot's path must not grow for days
            return
        stretch.steps.append(steps)
        if scan and not stretch.scan:
            stretch.scan = PlacedScan(scan.pose, spread_out(scan.points, KEPT_RETURNS))

    def lay_on(self, walls: PartialWalls) -> list[tuple[Pose, Pose]]:
        """Move the stretches to where they belong on this map.

        Returns each one's former start and its correction, or nothing if the map has not moved.
        """
        has_jumped, self.has_jumped = self.has_jumped, False
        sample = self._stretches[:: -max(len(self._stretches) // SAMPLED, 1)] + self._stretches[-3:]
        if not (has_jumped or any(_misfits(stretch, walls) for stretch in sample)):
            return []
        moves = list(self._corrections(walls))
        moved_far = sum(_shift(stretch.start, correction) >= JUMP for stretch, correction in moves)
        if not moved_far or moved_far < min(FEWEST_MOVED, len(moves) // 2):
            return []
        corrections = [(stretch.start, correction) for stretch, correction in moves]
        for stretch, correction in moves:
            stretch.move(correction)
            stretch.jump = UNMOVED
        return corrections

    def _corrections(self, walls: PartialWalls) -> Iterator[tuple[Stretch, Pose]]:
        """From the robot backwards. A stretch most likely moves as the one after it did, and by the jump between."""
        expected = UNMOVED
        for stretch in reversed(self._stretches):
            if stretch.scan:
                expected = _correction(stretch.scan, walls, expected)
            yield stretch, expected
            expected = compose(expected, stretch.jump)


def _shift(pose: Pose, correction: Pose) -> float:
    return apart(pose, compose(correction, pose))


def _misfits(stretch: Stretch, walls: PartialWalls) -> bool:
    return bool(stretch.scan and _shift(stretch.scan.pose, _correction(stretch.scan, walls, UNMOVED)) >= JUMP)


def _correction(scan: PlacedScan, walls: PartialWalls, expected: Pose) -> Pose:
    if len(scan.points) < FEWEST_RETURNS:
        return expected
    as_it_lies = rated(walls, *scan)
    guess = compose(expected, scan.pose)
    best: Match = match(walls, guess, scan.points)
    if max(best.fit, as_it_lies.fit) < FITS:
        best = search(walls, guess, scan.points)
    may_stay = as_it_lies.fit >= FITS or expected == UNMOVED
    must_gain = BETTER if _shift(scan.pose, expected) < JUMP else 0.0  # a move that is expected needs less proof
    if may_stay and best.fit < as_it_lies.fit + must_gain:
        return UNMOVED
    return compose(best.pose, invert(scan.pose)) if best.fit >= FITS else expected
