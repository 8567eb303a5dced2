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
from sweeper_rl.mission.manoeuvres import Follow
from sweeper_rl.mission.movers import SAME_MOVER, STANDS_AFTER, Mover, direction
from sweeper_rl.mission.trail import Place
from sweeper_rl.safety.gate import STOP, Command
from sweeper_rl.task.route import FAR, NO_TARGET

ALONG = np.arange(0, 1.51, 0.05)  # m ahead of a mover
ELBOW_ROOM = 0.07  # m that someone wants between them and the robot
ASIDE = 0.04  # m more that the robot aims for, as it stops a little short
IN_THE_LANE_TOLL = 60.0  # m of driving that each metre out of the lane is worth
DEAD_END = 0.55  # m from the robot to the end of a lane
LONG_WAY = 2.5  # m; to step aside takes less time than to drive so far
TURN_SECONDS = 0.5  # in which a heading error would be closed
REPLAN_AFTER = 0.05  # m that the mover has come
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


def to_be_let_past(coverage: Coverage, place: Place) -> Mover | None:
    """Someone whose way the robot blocks, and would go on blocking if it followed its route."""
    route = coverage.task.routes[0]
    has_work_nearby = route["target"] != NO_TARGET and route["length"] < LONG_WAY
    onward = coverage.floor.nodes.reshape(-1, 2)[route["tiles"][route["at"] : route["count"]][:FAR]]
    for mover in coverage.surroundings.movers.known:
        if mover.standing_for >= STANDS_AFTER or not mover.is_within(ALONG[-1], place):
            continue
        lane = Lane.of(mover, coverage)
        stays_in_the_lane = lane.depth(np.vstack([place, onward])).all()
        is_cornering = lane.ends_near(place) and (mover.is_held or any(mover.velocity))
        if stays_in_the_lane and (is_cornering or (mover.is_held and not has_work_nearby)):
            return mover
        if mover.is_held and route["target"] == NO_TARGET:
            return mover
    return None


class GiveWay:
    """Goes round the mover, or out of its lane, and waits until it has passed."""

    fell_short = False

    def __init__(self, mover: Mover, coverage: Coverage, frame: Record) -> None:
        self._mover, self._coverage = mover, coverage
        self._robot = coverage.task.config.robot
        self._until = float(frame["t"]) + LASTS
        self._way: Follow | None = None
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
            return self._face_the_route(frame)
        if self._way is None or math.dist(mover.disc[:2], self._planned_for[:2]) > REPLAN_AFTER:
            self._way, self._planned_for = self._way_out_of(lane, frame), mover.disc
        command = self._way.command(frame)
        if command is None:
            self._way = None
            if mover.is_held and mover.seen_at - mover.moved_at > STILL_WAITS:
                self._heading = direction(mover.disc[:2], Place.of(frame))
        return command or STOP

    def _face_the_route(self, frame: Record) -> Command:
        route = self._coverage.task.routes[0]
        bearing = wrap(math.atan2(route["heading_y"], route["heading_x"]) - frame["yaw"]) if route["length"] else 0.0
        return Command(0.0, float(np.clip(bearing / TURN_SECONDS, -self._robot.max_turn, self._robot.max_turn)))

    def _same_mover(self) -> Mover | None:
        def apart(other: Mover) -> float:
            return math.dist(other.disc[:2], self._mover.place_at(other.seen_at))

        nearest = min(self._coverage.surroundings.movers.known, key=apart, default=None)
        return nearest if nearest and apart(nearest) < SAME_MOVER else None

    def _way_out_of(self, lane: Lane, frame: Record) -> Follow:
        movers = [mover.disc for mover in self._coverage.surroundings.movers.known]
        ways = LocalWays(self._coverage.map, pose_of(frame), self._robot.radius, movers)
        is_just_behind = (lane.ahead(ways.places) <= 0) & (lane.ahead(ways.places) > -2 * ASIDE)
        depths = np.where(is_just_behind, ASIDE, lane.depth(ways.places, ASIDE))
        return Follow(ways.to_the_best(IN_THE_LANE_TOLL * depths), frame, self._robot)
