"""The pose that coverage is painted from and the robot drives by.

A localiser says roughly where the robot is, now and then. Each scan is matched to the map for the last centimetres,
and odometry carries the pose from one scan to the next.
"""

from collections import deque
from typing import NamedTuple

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.estimate.learnt_walls import LearntWalls
from sweeper_rl.estimate.matching import Match, match, search
from sweeper_rl.estimate.odometry import SAME_TIME, OdometryHistory, Sample
from sweeper_rl.estimate.overlap import apart
from sweeper_rl.estimate.trust import BETTER, GOOD_FIT, Level, Trust, proves
from sweeper_rl.estimate.walls import Walls

# Between two poses, a radian counts as a metre.
AGREED = 0.15  # a localiser this near has nothing to add to a scan that fits
ELSEWHERE = 0.5  # a localiser this far off means another place
RESTARTED = 0.5  # odometry that jumps this far as its stamps go back has begun anew
# A fit is 1 if every return lies on a mapped wall, and 0 if none does.
LEAST_FIT = 0.3  # below it, a match is chance
MEASURING_FIT = 0.45  # from it on, the pose is good enough to measure the walls from
CONVINCING_FIT = 0.85  # even from a localiser that went astray
ALIKE = 0.1  # two places whose fits differ by less look the same
FRESH = 1.0  # s for which a match outranks the localiser
WAITING_SCANS = 20
LOST_AFTER = 10  # steps in a row whose scan contradicts the pose


class Returns(NamedTuple):
    stamp: float
    points: Floats  # [return, xy] in the base frame


class PoseTracker:
    """Give it odometry, poses and scans in any order. Without `walls` it only follows the localiser."""

    can_be_searched = True  # whether a lost robot may look for itself on the map

    def __init__(self, walls: Walls | None = None) -> None:
        self._learnt = LearntWalls(walls) if walls else None
        self.odometry = OdometryHistory()
        self.correction: Pose | None = None  # the odometry frame, in the map frame
        self.corrected_at = -1.0  # the stamp of the localiser's latest pose
        self.overruled = False  # whether the scan showed that pose to be of another place
        self.doubts = 0  # steps in a row whose scan contradicts the pose
        self.scan: Returns | None = None  # the latest one that odometry has reached
        self._taken: Returns | None = None
        self._waiting_pose: Sample | None = None
        self._waiting_scans: deque[Returns] = deque(maxlen=WAITING_SCANS)
        self._matched = False  # whether the correction comes from matching `scan`
        self._well_matched: PlacedScan | None = None
        self._suggestion: Pose | None = None  # the localiser's correction, until a scan has weighed it
        self._disagreement = 0.0  # between the localiser's pose and the matched one
        self._localisers: Pose | None = None  # its last correction
        self._localiser_jumped = False  # to its last pose, as when it has been told one
        self._trust = Trust()

    @property
    def walls(self) -> Walls | None:
        return self._learnt.mapped if self._learnt else None

    def use_map(self, walls: Walls) -> None:
        self._learnt = LearntWalls(walls)
        self.forget_match()

    def forget_match(self) -> None:
        """Take the localiser's next pose as it is."""
        self.scan, self._matched, self._well_matched = None, False, None
        self._start_afresh()

    def add_odometry(self, stamp: float, pose: Pose) -> None:
        if (last := self.odometry.latest) and stamp < last.stamp and apart(last.pose, pose) > RESTARTED:
            self.odometry.clear()
            self.correction = self._suggestion = self._waiting_pose = None
            self.forget_match()
        self.odometry.add(stamp, pose)
        self._catch_up()

    def add_pose(self, stamp: float, pose: Pose) -> None:
        """The localiser's."""
        self._waiting_pose = Sample(stamp, pose)
        self._catch_up()

    def add_given_pose(self, stamp: float, pose: Pose) -> None:
        """A user's, or the finder's. It ends any doubt at once, whether or not the localiser listens."""
        if self.correction and (self.doubts or self.is_astray):
            self._matched = False
            self._start_afresh()
            self.correction = self._suggestion = compose(pose, invert(self._odometry_near(stamp)))
            self._catch_up()

    def add_scan(self, stamp: float, points: Floats) -> None:
        self._waiting_scans.append(Returns(stamp, points))
        self._catch_up()

    def pose_at(self, stamp: float) -> Pose | None:
        """On the map. A moment that odometry has yet to reach counts as its latest."""
        odometry = self.odometry.at(min(stamp, self.odometry.newest))
        return compose(self.correction, odometry) if self.correction and odometry else None

    def take_matched_scan(self) -> PlacedScan | None:
        """The latest scan, if its place is certain and it has not been taken yet.

        It is if the scan fits the map well. Someone who stands close may hide the walls, so a proven pose will do too.
        """
        matched, self._well_matched = self._well_matched, None
        scan, is_new, self._taken = self.scan, self.scan is not self._taken, self.scan
        if matched or not (scan and is_new and self._trust.level is Level.PROVEN):
            return matched
        pose = self.pose_at(scan.stamp)
        return PlacedScan(pose, scan.points) if pose else None

    def check(self, lost_share: float, steps: int) -> None:
        """Count these steps among the `doubts` if the scans speak against the pose. Otherwise the doubts are over."""
        if self.is_astray or (self._trust.level is Level.UNPROVEN and self.is_contradicted(lost_share)):
            self.doubts = max(self.doubts + steps, 1)  # a repeated frame is no step, but still a doubt
        else:
            self.doubts = 0
        if self.is_lost and not self.is_astray:  # or a later scan that fits by chance would end the doubts
            self._trust = Trust(Level.BROKEN)

    @property
    def is_astray(self) -> bool:
        """Whether the pose is known to be wrong, as after a carry."""
        return self._trust.level is Level.BROKEN

    @property
    def is_lost(self) -> bool:
        return self.doubts >= LOST_AFTER

    def is_contradicted(self, lost_share: float) -> bool:
        """Whether the latest scan cannot be from this pose. A localiser's own covariance does not show that.

        It cannot if the beams that pass through walls exceed `lost_share` of those that end on one.
        """
        if not (self.walls and self.scan and (pose := self.pose_at(self.scan.stamp))):
            return False
        return self.walls.contradict(pose, self.scan.points, lost_share)

    def _catch_up(self) -> None:
        """Use whatever was waiting for the odometry of its moment."""
        if self._waiting_pose and (odometry := self.odometry.at(self._waiting_pose.stamp)):
            self._follow(self._waiting_pose, odometry)
            self._waiting_pose = None
        has_new_scan = self._take_newest_reached_scan()
        if self.scan and (has_new_scan or self._is_urgent()):
            self._refine(self.scan)

    def _take_newest_reached_scan(self) -> bool:
        """Any before it are dropped, even those stamped by a clock that has since stepped back."""
        waiting = list(self._waiting_scans)
        for index in reversed(range(len(waiting))):
            if waiting[index].stamp <= self.odometry.newest + SAME_TIME:
                self.scan = waiting[index]
                self._waiting_scans = deque(waiting[index + 1 :], maxlen=WAITING_SCANS)
                return True
        return False

    def _start_afresh(self) -> None:
        self._trust = Trust()
        self.doubts = 0

    def _odometry_near(self, stamp: float) -> Pose:
        """RViz may be on another clock."""
        assert self.odometry.latest, "a correction needs odometry"
        return self.odometry.at(stamp) or self.odometry.latest.pose

    def _follow(self, rough: Sample, odometry: Pose) -> None:
        before, self._localisers = self._localisers, compose(rough.pose, invert(odometry))
        self._localiser_jumped = before is None or apart(compose(before, odometry), rough.pose) > ELSEWHERE
        self.corrected_at, self._suggestion = rough.stamp, self._localisers
        if self.scan and rough.stamp - self.scan.stamp > FRESH:
            self.scan, self._matched, self._well_matched = None, False, None
            if not self.is_astray:
                self._trust.level = Level.UNPROVEN
        if self.correction and (self._matched or self.is_astray):
            self._disagreement = apart(compose(self.correction, odometry), rough.pose)
        else:
            self.correction, self._disagreement = self._suggestion, 0.0

    def _is_urgent(self) -> bool:
        """Whether the localiser's pose should not wait for the next scan."""
        return self._suggestion is not None and (not self._matched or self._disagreement > ELSEWHERE)

    def _refine(self, scan: Returns) -> None:
        if not (self._learnt and self.correction and (odometry := self.odometry.at(scan.stamp))):
            return
        walls = self._learnt.mapped
        predicted = PlacedScan(compose(self.correction, odometry), scan.points)
        suggested = compose(self._suggestion, odometry) if self._suggestion else None
        if self.is_astray:
            best = self._regain(walls, predicted, suggested)
        else:
            best = self._track(self._learnt, predicted, suggested)
        self._suggestion = None
        if best is None:
            self._trust.level = Level.BROKEN
            self._matched, self._well_matched, self.overruled = False, None, False
            return
        self._matched = best.fit >= LEAST_FIT or self._trust.level is Level.PROVEN
        self._well_matched = PlacedScan(best.pose, scan.points) if best.fit >= MEASURING_FIT else None
        pose = best.pose if self._matched else suggested or predicted.pose
        self._trust.note(walls, PlacedScan(pose, scan.points), best.fit)
        if self._well_matched and self._trust.level is Level.PROVEN:
            self._learnt.learn(self._well_matched)
        self.correction = compose(pose, invert(odometry))
        if suggested:
            self.overruled = apart(pose, suggested) > ELSEWHERE

    def _track(self, learnt: LearntWalls, predicted: PlacedScan, suggested: Pose | None) -> Match | None:
        """None if the robot has been carried."""
        walls = learnt.mapped
        is_proven = self._trust.level is Level.PROVEN and self._matched
        best = self._trust.place(learnt, predicted) if is_proven else match(walls, *predicted)
        disputed = suggested is not None and self._disagreement > AGREED
        if disputed or not (is_proven or (self._matched and best.fit >= GOOD_FIT)):
            rival = search(walls, suggested or predicted.pose, predicted.points)
            names_another_place = suggested is not None and apart(rival.pose, best.pose) > ELSEWHERE
            if is_proven and rival.fit < GOOD_FIT:  # among new furniture, the localiser is as likely to be misled
                rival_wins = False
            elif names_another_place:  # if both look alike, only the localiser can know: a user may just have told it
                rival_wins = rival.fit > best.fit - ALIKE or best.fit < LEAST_FIT
            else:
                rival_wins = rival.fit > best.fit + (ALIKE if is_proven else BETTER)
            if rival_wins and names_another_place and self._localiser_jumped:
                self._start_afresh()
            best = rival if rival_wins else best
        return None if self._trust.shows_a_carry(walls, predicted, best) else best

    def _regain(self, walls: Walls, predicted: PlacedScan, suggested: Pose | None) -> Match | None:
        """A pose for a robot that is astray, if the localiser has found one, or whatever hid the room has gone."""
        if suggested:
            rival = search(walls, suggested, predicted.points)
            is_news = self._localiser_jumped or rival.fit >= CONVINCING_FIT
            if is_news and proves(walls, predicted._replace(pose=rival.pose), rival.fit):
                self._start_afresh()
                return rival
        if best := self._trust.as_before(walls, predicted):
            self._trust.level = Level.PROVEN
        return best
