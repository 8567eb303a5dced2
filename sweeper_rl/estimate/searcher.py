"""Runs the finder whenever a tracker has no pose that it trusts."""

from collections.abc import Sequence

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.finder import Finder
from sweeper_rl.estimate.matching import search
from sweeper_rl.estimate.tracker import PoseTracker, Returns
from sweeper_rl.estimate.trust import proves
from sweeper_rl.estimate.walls import Walls

SLICES = 2  # of the finder's work, in each step


class Searcher:
    def __init__(self, tracker: PoseTracker, finds_start: bool, hints: Sequence[Pose] = ()) -> None:
        """Without `finds_start` the first pose is waited for, as someone is going to give it.

        `hints` are where the robot most likely is at the start. The first that its scan proves spares the search.
        """
        self._hints = list(hints)
        self._hinted: Pose | None = None  # as `found`
        self.scan: PlacedScan | None = None  # the latest, placed by odometry
        self.found: Pose | None = None  # the odometry frame in the map frame, until the tracker has it too
        self.needs_another_view = False
        self._tracker, self._finds_start = tracker, finds_start
        self._finder: Finder | None = None
        self._seen: Returns | None = None

    @property
    def is_needed(self) -> bool:
        tracker = self._tracker
        has_no_pose = tracker.doubts > 0 if tracker.correction else self._finds_start
        return has_no_pose and tracker.can_be_searched and tracker.walls is not None

    def update(self, lost_share: float, steps: int) -> None:
        """After the tracker has checked these steps."""
        walls = self._tracker.walls
        if not (walls and self.is_needed):
            self._finder = self.scan = self.found = self._hinted = None
            self.needs_another_view = False
            return
        if self._finder is None or self._finder.walls is not walls:
            self._finder, self.scan = Finder(walls), None
        self._look(self._finder)
        if self.scan and self._hints:
            self._hinted = None if self._tracker.correction else self._try_hints(walls, self.scan)
            self._hints = []
        if self._hinted and not self._tracker.correction:
            self.found = self._hinted
            return
        for _ in range(SLICES * steps):
            self._finder.think()

        self.found, self.needs_another_view = None, self._finder.is_undecided
        if self.scan and (pose := self._finder.found()):
            if walls.contradict(pose, self.scan.points, lost_share):  # from here, the tracker would not believe it
                self.needs_another_view = True
            else:
                self.found = compose(pose, invert(self.scan.pose))

    def _try_hints(self, walls: Walls, scan: PlacedScan) -> Pose | None:
        for hint in self._hints:
            pose, fit = search(walls, hint, scan.points)
            if proves(walls, scan._replace(pose=pose), fit):
                return compose(pose, invert(scan.pose))
        return None

    def _look(self, finder: Finder) -> None:
        returns = self._tracker.scan
        if returns and returns is not self._seen and (odometry := self._tracker.odometry.at(returns.stamp)):
            self._seen, self.scan = returns, PlacedScan(odometry, returns.points)
            finder.see(returns.stamp, self.scan)
