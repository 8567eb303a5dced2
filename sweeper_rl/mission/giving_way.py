"""Letting someone pass. A robot that merely flees is herded into a corner, so it steps out of the lane instead."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.geometry import wrap
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.local_ways import LocalWays
from sweeper_rl.mission.manoeuvres import BackOff, Follow
from sweeper_rl.mission.movers import SAME_MOVER, STANDS_AFTER, Mover, direction
from sweeper_rl.mission.trail import Place, Trail
from sweeper_rl.safety.gate import STOP, Command
from sweeper_rl.task.route import FAR, NO_TARGET

ALONG = np.arange(0, 1.51, 0.05)  # m ahead of a mover
ELBOW_ROOM = 0.07  # m that someone wants between them and the robot
ASIDE = 0.04  # m more that the robot aims for, as it stops a little short
IN_THE_LANE_TOLL = 60.0  # m of driving that each metre out of the lane is worth
RETREAT_TOLL = 3.0  # likewise, each metre nearer to where the robot was going
AS_GOOD = 0.6  # share of the worth of the work that it was going to
DEAD_END = 0.55  # m from the robot to the end of a lane
LONG_WAY = 2.5  # m; to step aside takes less time than to drive so far
TURN_SECONDS = 0.5  # in which a heading error would be closed
REPLAN_AFTER = 0.05  # m that the mover has come
FACING = 0.6  # the cosine of the angle within which two directions count as one
STILL_WAITS = 1.5  # s
LASTS = 20.0  # s


class Lane(NamedTuple):
    """Where a mover may walk next: straight on to the first thing in its way, or where one was seen to walk before."""

    start: Floats
    heading: Floats
    length: float
    half_width: float  # within which the robot's centre is in the way
    footsteps: Floats  # [step, xy]

    @classmethod
    def of(cls, mover: Mover, coverage: Coverage) -> "Lane":
        layers, radius = coverage.map, coverage.task.config.robot.radius
        start, heading = np.array(mover.disc[:2]), np.array(mover.heading)
        room = layers.room_in(layers.cells.holding(start + np.outer(ALONG, heading)))
        is_open = np.logical_and.accumulate((room >= mover.disc.radius / 2) | (ALONG <= mover.disc.radius))
        footsteps = coverage.surroundings.movers.footsteps
        footsteps = footsteps[(np.hypot(*(footsteps - start).T) < ALONG[-1]) & ((footsteps - start) @ heading > 0)]
        return cls(start, heading, float(ALONG[is_open][-1]), mover.disc.radius + radius + ELBOW_ROOM, footsteps)

    def ends_near(self, place: Place) -> bool:
        return self.length < ALONG[-1] and math.dist(self.start + self.length * self.heading, place) < DEAD_END

    def ahead(self, places: Floats) -> Floats:
        return np.asarray((places - self.start) @ self.heading)

    def depth(self, places: Floats, margin: float = 0.0) -> Floats:
        """How far each [..., xy] is inside the lane; 0 outside it, and behind the mover."""
        ahead = self.ahead(places)
        nearest = self.start + np.multiply.outer(ahead.clip(0, self.length), self.heading)
        off_centre = np.linalg.norm(places - nearest, axis=-1)
        if len(self.footsteps):
            from_footsteps, _ = KDTree(self.footsteps).query(places, distance_upper_bound=self.half_width + margin)
            off_centre = np.minimum(off_centre, from_footsteps)
        inside = self.half_width + margin - off_centre
        return np.asarray(np.where(ahead > 0, inside.clip(0), 0.0))


class Errand(NamedTuple):
    """Where the robot's route leads."""

    onward: Floats  # [waypoint, xy], of the next metre or so
    length: float  # m in all
    worth: float  # of its target; 0 if there is none

    @classmethod
    def of(cls, coverage: Coverage) -> "Errand":
        route = coverage.task.routes[0]
        onward = coverage.floor.nodes.reshape(-1, 2)[route["tiles"][route["at"] : route["count"]][:FAR]]
        if route["target"] == NO_TARGET:
            return cls(np.array([coverage.place]), 0.0, 0.0)
        return cls(onward, float(route["length"]), float(route["worth"]))


def to_be_let_past(coverage: Coverage, place: Place, meant: Errand) -> Mover | None:
    """Someone whose way the robot blocks, unless its route leads out of that way, to good work.

    Routes avoid someone who waits. The errand that was `meant` is the one from before that.
    """
    errand = Errand.of(coverage)
    has_work_nearby = errand.length < LONG_WAY and errand.worth > AS_GOOD * meant.worth
    for mover in coverage.surroundings.movers.known:
        if mover.standing_for >= STANDS_AFTER or not mover.is_within(ALONG[-1], place):
            continue
        lane = Lane.of(mover, coverage)
        if lane.ahead(np.array(place)) <= 0:
            continue
        stays_in_the_lane = lane.depth(np.vstack([place, errand.onward])).all()
        is_cornering = lane.ends_near(place) and (mover.is_held or any(mover.velocity))
        if stays_in_the_lane and is_cornering:
            return mover
        if mover.is_held and not has_work_nearby:
            is_against_it = lane.ahead(meant.onward[-1]) < lane.ahead(np.array(place))
            if stays_in_the_lane or is_against_it or not errand.worth:
                return mover
    return None


class GiveWay:
    """Goes round the mover, or out of its lane, and waits until it has passed.

    It retreats only as far as it is made to, and backwards at first. Turning about twice takes so long that someone
    who paces to and fro would be back before the robot got through.
    """

    def __init__(self, mover: Mover, coverage: Coverage, frame: Record, meant: Errand, trail: Trail) -> None:
        self._mover, self._coverage, self._trail = mover, coverage, trail
        self._robot = coverage.task.config.robot
        self._goal = meant.onward[-1]
        self._until = float(frame["t"]) + LASTS
        self._way: Follow | None = None
        self._is_a_retreat = False  # whether that way leads behind the robot, and away from the mover
        self._reversing: BackOff | None = None
        self._planned_for = mover.disc
        self._heading: tuple[float, float] | None = None  # that it must have, if it stands though its lane is clear

    def command(self, frame: Record) -> Command | None:
        place, mover = np.array(Place.of(frame)), self._same_mover()
        if mover is None or mover.standing_for >= STANDS_AFTER or frame["t"] > self._until:
            return None
        self._mover = mover
        lane = Lane.of(mover._replace(heading=self._heading or mover.heading), self._coverage)
        if lane.ahead(place) <= 0:
            return None
        if not (lane.depth(place) or mover.is_held):
            self._way = None
            return self._face_the_goal(frame)
        if self._way is None or math.dist(mover.disc[:2], self._planned_for[:2]) > REPLAN_AFTER:
            self._plan(lane, frame)
        if self._is_a_retreat and not mover.is_held:
            self._way = None
            return STOP
        return self._reverse(frame) or self._drive_on(frame) or STOP

    def _reverse(self, frame: Record) -> Command | None:
        if not self._is_a_retreat:
            return None
        self._reversing = self._reversing or BackOff(self._robot.reverse_limit, self._trail, frame, self._robot)
        if command := self._reversing.command(frame):
            self._way = None
        return command

    def _drive_on(self, frame: Record) -> Command | None:
        mover = self._mover
        command = self._way.command(frame) if self._way else None
        if command is None:
            self._way = None
            if mover.is_held and mover.seen_at - mover.moved_at > STILL_WAITS:
                self._heading = direction(mover.disc[:2], Place.of(frame))
        return command

    def _face_the_goal(self, frame: Record) -> Command:
        """To be off at once, before the mover is back."""
        east, north = self._goal - Place.of(frame)
        bearing = wrap(math.atan2(north, east) - frame["yaw"])
        return Command(0.0, float(np.clip(bearing / TURN_SECONDS, -self._robot.max_turn, self._robot.max_turn)))

    def _same_mover(self) -> Mover | None:
        def apart(other: Mover) -> float:
            return math.dist(other.disc[:2], self._mover.place_at(other.seen_at))

        nearest = min(self._coverage.surroundings.movers.known, key=apart, default=None)
        return nearest if nearest and apart(nearest) < SAME_MOVER else None

    def _plan(self, lane: Lane, frame: Record) -> None:
        movers = [mover.disc for mover in self._coverage.surroundings.movers.known]
        ways = LocalWays(self._coverage.map, pose_of(frame), self._robot.radius, movers)
        is_just_behind = (lane.ahead(ways.places) <= 0) & (lane.ahead(ways.places) > -2 * ASIDE)
        depths = np.where(is_just_behind, ASIDE, lane.depth(ways.places, ASIDE))
        drawbacks = IN_THE_LANE_TOLL * depths + RETREAT_TOLL * ways.distances_to(self._goal)
        way = ways.to_the_best(drawbacks)
        self._way, self._planned_for = Follow(way, frame, self._robot), self._mover.disc
        faces_the_mover = math.cos(frame["yaw"] - math.atan2(lane.heading[1], lane.heading[0])) < -FACING
        end, place = np.array(way[-1] if way else Place.of(frame)), np.array(Place.of(frame))
        way_back = (place - end) @ (math.cos(frame["yaw"]), math.sin(frame["yaw"]))
        self._is_a_retreat = faces_the_mover and way_back > FACING * math.dist(end, place)
