"""Finds a robot that has no pose: on the whole map, from the scans of the last few metres, and only if it is sure."""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.geometry import between, compose, moved
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Array, Floats, Pose
from sweeper_rl.estimate.drift import Drift
from sweeper_rl.estimate.matching import match
from sweeper_rl.estimate.overlap import aligned, apart, overlap, spread_out
from sweeper_rl.estimate.places import PlaceSearch
from sweeper_rl.estimate.walls import Walls

CANDIDATES = 30  # from each search of the whole map
KEPT = 12  # hypotheses, from one view to the next
VIEWS = 12
NEW_VIEW = 0.35  # m from the last
LOOK_AGAIN = 3.0  # s after which a robot that has not come so far takes its view anew, as people move on
STEADY = 0.35  # overlap with the scan before, below which the robot is being carried
SETTLED = 0.5  # s of steady scans before the first view
SAME_PLACE = 0.3  # m and rad
MATCHES_AT_ONCE = 10  # between two pauses

RETURNS = 200
ON_A_WALL = 0.06  # m
ON_A_WALL_PER_METRE = 0.01
LEAST_RETURNS = 30  # of 10 cm of surface each
# A misfit is a return that the map does not explain. One whose beam crosses a mapped wall counts once more.
MISFITS_PER_VIEW = 0.15  # allowed for each return, times the views: a wrong place does not keep fitting
MOST_MISFITS = 0.5  # for each return
# The best place must beat each rival. These say how many misfits the rival must have where the best has none:
LEAD = 8  # at least, in one view
PER_OWN_MISFIT = 2.0  # more, for each that only the best place has
PER_SHARED_MISFIT = 0.25  # more, for each that both have: the more a home has changed, the likelier a coincidence


class Judged(NamedTuple):
    """How one view fits the map from one place."""

    pose: Pose
    misfits: Array  # [return] 0, 1 or 2


class Hypothesis(NamedTuple):
    """A way that the robot may have come."""

    views: list[Judged]  # the oldest first

    @property
    def pose(self) -> Pose:
        return self.views[-1].pose

    @property
    def misfits(self) -> Array:
        """[return] of all the views."""
        return np.concatenate([view.misfits for view in self.views])

    def fits(self) -> bool:
        """Whether the map explains enough of what was seen, whatever other places may fit too."""
        newest = self.views[-1].misfits
        allowed = min(MISFITS_PER_VIEW * len(self.views), MOST_MISFITS)
        return bool(len(newest) >= LEAST_RETURNS and newest.mean() <= MOST_MISFITS and self.misfits.mean() <= allowed)

    def beats(self, rival: "Hypothesis") -> bool:
        """Return by return, so that people and new furniture, which fit nowhere, do not hide the difference."""
        own, rivals = self.misfits, rival.misfits
        shared = np.minimum(own, rivals)
        needed = LEAD * math.sqrt(len(self.views))
        needed += PER_OWN_MISFIT * (own - shared).sum() + PER_SHARED_MISFIT * shared.sum()
        return bool((rivals - shared).sum() >= needed)


class Finder:
    """Show it each scan, and let it `think` once a step. Make a new one each time that the robot is lost."""

    def __init__(self, walls: Walls) -> None:
        self.walls = walls
        self.hypotheses: list[Hypothesis] = []  # the best first
        self.is_undecided = False  # it has searched, and needs a view from somewhere else
        self._places = PlaceSearch(walls)
        self._views: list[PlacedScan] = []  # in a frame of its own: odometry, mended from scan to scan
        self._viewpoint: Pose = (0.0, 0.0, 0.0)  # where the newest view was first taken
        self._latest: PlacedScan | None = None
        self._odometry: Pose = (0.0, 0.0, 0.0)  # at the latest scan
        self._now = self._steady_since = self._viewed_at = -math.inf
        self._drift = Drift()
        self._work: Generator[None] | None = None

    def see(self, stamp: float, scan: PlacedScan) -> None:
        """`scan` is placed by odometry."""
        odometry, last = scan.pose, self._latest
        if last:
            by_wheels = between(self._odometry, odometry)
            scan = scan._replace(pose=aligned(last, scan._replace(pose=compose(last.pose, by_wheels))))
            self._drift.add(by_wheels, between(last.pose, scan.pose))
        if last is None or stamp < self._now or self._drift.is_a_carry or overlap(last, scan) < STEADY:
            self._start_again(stamp)
        self._latest, self._odometry, self._now = scan, odometry, stamp

    def found(self) -> Pose | None:
        """Where the latest scan was taken, if it is sure."""
        if not (self._latest and self.hypotheses) or self.is_undecided:
            return None
        guess = compose(self.hypotheses[0].pose, between(self._views[-1].pose, self._latest.pose))
        return match(self.walls, guess, self._latest.points).pose

    def think(self) -> None:
        """A slice of the work, short enough for a node's callback."""
        if self._work is None and self._latest and self._wants_view(self._latest):
            self._viewed_at = self._now
            self._work = self._consider(self._latest)
        if self._work:
            try:
                next(self._work)
            except StopIteration:
                self._work = None

    def _start_again(self, stamp: float) -> None:
        self._steady_since = stamp
        self._views, self.hypotheses = [], []
        self._work = None
        self.is_undecided = False

    def _wants_view(self, scan: PlacedScan) -> bool:
        if not self._views:
            return self._now - self._steady_since >= SETTLED
        return self._is_new_view(scan) or self._now - self._viewed_at >= LOOK_AGAIN

    def _is_new_view(self, scan: PlacedScan) -> bool:
        """Turning on the spot shows nothing new."""
        return not self._views or math.dist(self._viewpoint[:2], scan.pose[:2]) >= NEW_VIEW

    def _consider(self, scan: PlacedScan) -> Generator[None]:
        """Follow each hypothesis to this view, and each new place back through the earlier views."""
        last = self._views[-1] if self._views else scan
        if self._is_new_view(scan):
            self._viewpoint = scan.pose
            earlier = slice(1 - VIEWS, None)
        else:
            earlier = slice(-1)  # it replaces the newest view
        views, motion = self._views[earlier], between(last.pose, scan.pose)
        hypotheses = [
            Hypothesis([*old.views[earlier], self._judge(compose(old.pose, motion), scan.points)])
            for old in self.hypotheses
        ]
        places = yield from self._places.best(scan.points, CANDIDATES)
        fresh = []
        for index, place in enumerate(places):
            if index % MATCHES_AT_ONCE == 0:
                yield
            fresh.append(Hypothesis([self._judge(place, scan.points)]))
        for new in _best_distinct(fresh):
            if all(apart(new.pose, known.pose) > SAME_PLACE for known in hypotheses):
                hypotheses.append(self._traced_back(new.views[0], [*views, scan]))
                if len(views) > 1:
                    yield
        self._views, self.hypotheses = [*views, scan], _best_distinct(hypotheses)
        self.is_undecided = not self._is_sure()

    def _traced_back(self, newest: Judged, views: list[PlacedScan]) -> Hypothesis:
        judged = [newest]
        for later, earlier in zip(views[:0:-1], views[-2::-1], strict=True):
            guess = compose(judged[0].pose, between(later.pose, earlier.pose))
            judged.insert(0, self._judge(guess, earlier.points))
        return Hypothesis(judged)

    def _judge(self, guess: Pose, points: Floats) -> Judged:
        points = spread_out(points, RETURNS)
        pose = match(self.walls, guess, points).pose
        misses = np.abs(self.walls.distance(*moved(pose, points).T))
        unexplained = misses > ON_A_WALL + ON_A_WALL_PER_METRE * np.hypot(*points.T)
        return Judged(pose, unexplained.astype(int) + self.walls.crossed(pose, points))

    def _is_sure(self) -> bool:
        if not self.hypotheses:
            return False
        best, *rivals = self.hypotheses
        return best.fits() and all(map(best.beats, rivals))


def _best_distinct(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    kept: list[Hypothesis] = []
    for hypothesis in sorted(hypotheses, key=lambda hypothesis: hypothesis.misfits.sum()):
        if all(apart(hypothesis.pose, better.pose) > SAME_PLACE for better in kept):
            kept.append(hypothesis)
    return kept[:KEPT]
