"""Taking turns where two robots cannot pass. All go by one order of precedence, so no two wait for each other.

The later robot steps off the other's way and waits. If it is cornered, it takes the lead until it is out.
"""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.geometry import wrap
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.local_ways import LocalWays
from sweeper_rl.mission.manoeuvres import TURN_SECONDS, Follow
from sweeper_rl.mission.team.messages import Precedence
from sweeper_rl.mission.team.teammates import Intent, Teammate
from sweeper_rl.mission.team.ways import Way
from sweeper_rl.mission.trail import Place
from sweeper_rl.safety.gate import STOP, Command
from sweeper_rl.task.route import NO_TARGET

FIRST, LAST = Precedence(""), Precedence("~")  # a name's letters come between
LOOKS_WITHIN = 5.0  # m
ELBOW_ROOM = 0.12  # m between two bodies, for one to pass the other
ASIDE = 0.08  # m more that the robot aims for
CROWDED = 0.4  # m between two bodies
STUCK_AFTER, GETS_GOING = 2.0, 0.3  # s in which a crowded leader has to come so many m, or it is given room anywhere
ROOM_LASTS = 10.0  # s at the most
REACHES = 1.6, 3.8  # m within which a place to wait is looked for, in turn
RETREAT_TOLL = 0.5  # m of driving that each metre nearer to the robot's own goal is worth
PLAN_LASTS = 1.0  # s at least
LONGEST_WAIT = 30.0  # s
ROOMY = 0.08  # m beside the body


def own_precedence(coverage: Coverage) -> Precedence:
    """A robot that is going nowhere comes last."""
    teammates = coverage.surroundings.teammates
    if teammates.intent:
        return teammates.intent.precedence
    return LAST if coverage.task.routes["target"][0] == NO_TARGET else Precedence(teammates.own_name)


def way_of(mate: Teammate, now: float) -> Way:
    return Way(np.array([mate.disc_at(now)[:2], *mate.beacon.way[1:]]))


class Crowded(NamedTuple):
    leader: Teammate
    since: float

    def still_holds(self, mate: Teammate) -> bool:
        has_got_going = math.dist(mate.beacon.pose[:2], self.leader.beacon.pose[:2]) > GETS_GOING
        return mate.name == self.leader.name and not has_got_going


class Turns:
    """Tells when the robot has to make way."""

    def __init__(self, coverage: Coverage) -> None:
        self.coverage, self.teammates = coverage, coverage.surroundings.teammates
        self.radius = coverage.task.config.robot.radius
        self._crowded: Crowded | None = None

    def make_way(self, frame: Record, is_standing_by: bool = False) -> "MakeWay | None":
        if not self.teammates.heard:
            return None
        now = float(frame["t"])
        leaders = self.leaders(LAST if is_standing_by else own_precedence(self.coverage), now)
        if stuck := self._stuck(leaders, now):
            return MakeWay(self, stuck, frame, is_standing_by, is_stuck=True)
        held_up = self.held_up(leaders, now, is_standing_by)
        return MakeWay(self, held_up[0], frame, is_standing_by) if held_up else None

    def _stuck(self, leaders: list[Teammate], now: float) -> Teammate | None:
        """One that gets nowhere beside this robot, wherever its way leads."""
        mate = next((x for x in leaders if x.gap(self.coverage.place, self.radius, now) < CROWDED), None)
        if not (mate and self._crowded and self._crowded.still_holds(mate)):
            self._crowded = mate and Crowded(mate, now)
        elif now - self._crowded.since >= STUCK_AFTER:
            self._crowded = None
            return mate
        return None

    def leaders(self, own: Precedence, now: float) -> list[Teammate]:
        """The teammates nearby that go before this robot, the first one first."""
        return sorted(
            (
                mate
                for mate in self.teammates.driving(now)
                if (mate.beacon.precedence, mate.name) < (own, self.teammates.own_name)
                and mate.gap(self.coverage.place, self.radius, now) < LOOKS_WITHIN
            ),
            key=lambda mate: mate.beacon.precedence,
        )

    def held_up(self, leaders: list[Teammate], now: float, is_standing_by: bool) -> list[Teammate]:
        """Those that this robot would be in the way of, if it went on as it means to."""
        if not leaders:
            return []
        own = Way(np.array([self.coverage.place])) if is_standing_by else Way.of_route(self.coverage)
        return [mate for mate in leaders if self._holds_up(mate, own, now)]

    def _holds_up(self, mate: Teammate, own: Way, now: float) -> bool:
        theirs, apart, layers = way_of(mate, now), self.radius + mate.beacon.radius + ELBOW_ROOM, self.coverage.map
        on_theirs, on_own = theirs.meets(own, apart), own.meets(theirs, apart)
        if not (on_theirs.any() or on_own.any()):
            return False
        is_urgent = mate.beacon.precedence.level != 0 or mate.beacon.precedence == FIRST
        if on_own[0] and (is_urgent or len(own.places) == 1):
            return True
        return bool(
            (on_theirs & theirs.narrows(layers, self.radius)).any() or (on_own & own.narrows(layers, self.radius)).any()
        )


class MakeWay:
    """A manoeuvre. Meanwhile the robot has nearly its leader's precedence, so that those behind it move too."""

    def __init__(
        self, turns: Turns, leader: Teammate, frame: Record, is_standing_by: bool, is_stuck: bool = False
    ) -> None:
        """A leader that `is_stuck` gets more room, until it gets going."""
        self._crowded = Crowded(leader, float(frame["t"])) if is_stuck else None
        self._turns, self._coverage, self._is_standing_by = turns, turns.coverage, is_standing_by
        self._robot = turns.coverage.task.config.robot
        self._precedence = leader.beacon.precedence._replace(level=leader.beacon.precedence.level + 1)
        self._until = float(frame["t"]) + LONGEST_WAIT
        self._planned_at = -math.inf
        self._way: list[Place] = []
        self._following: Follow | None = None
        self._is_cornered = False

    def command(self, frame: Record) -> Command | None:
        command = self._next(frame) if frame["t"] < self._until else None
        self._turns.teammates.intent = Intent(self._way_ahead(frame), self._precedence) if command else None
        return command

    def _next(self, frame: Record) -> Command | None:
        if self._is_cornered:
            return self._push_on(frame)
        now = float(frame["t"])
        leaders = self._turns.leaders(self._precedence, now)
        if self._crowded and (
            now > self._crowded.since + ROOM_LASTS or not any(map(self._crowded.still_holds, leaders))
        ):
            self._crowded = None
        is_in_the_way = not self._are_clear(np.array([Place.of(frame)]), leaders, now)[0]
        if not (is_in_the_way or self._crowded or self._turns.held_up(leaders, now, self._is_standing_by)):
            return None
        is_aimed_well = self._following and self._are_clear(np.array(self._way[-1:]), leaders, now)[0]
        if is_in_the_way and not is_aimed_well and now >= self._planned_at + PLAN_LASTS:
            self._plan(frame, leaders)
        if self._following and (command := self._following.command(frame)):
            return command
        self._following, self._way = None, []
        return STOP if is_in_the_way or self._is_standing_by else self._face_the_route(frame)

    def _push_on(self, frame: Record) -> Command | None:
        """The others need time to turn round, so being held is no reason to give up."""
        assert self._following
        if (command := self._following.command(frame)) or not self._following.fell_short:
            return command
        self._follow([Place(*place) for place in self._way_ahead(frame)[1:].tolist()], frame)
        return STOP

    def _are_clear(self, places: Floats, leaders: list[Teammate], now: float, more: float = 0.0) -> Floats:
        are_clear = np.ones(len(places), bool)
        for mate in leaders:
            touching = self._robot.radius + mate.beacon.radius
            are_clear &= way_of(mate, now).distances(places) > touching + ELBOW_ROOM + more
            if self._crowded and self._crowded.still_holds(mate):
                are_clear &= np.hypot(*(places - mate.beacon.pose[:2]).T) > touching + CROWDED + more
        return are_clear

    def _plan(self, frame: Record, leaders: list[Teammate]) -> None:
        self._planned_at = float(frame["t"])
        for reach in REACHES:
            if way := self._way_aside(frame, leaders, reach, avoids=leaders):
                return self._follow(way, frame)
        if way := self._way_aside(frame, leaders, REACHES[-1], avoids=[]):
            first = leaders[0].beacon.precedence
            self._is_cornered, self._precedence = True, first._replace(level=min(first.level, 0) - 1)
            self._follow(way, frame)

    def _way_aside(self, frame: Record, leaders: list[Teammate], reach: float, avoids: list[Teammate]) -> list[Place]:
        """It leads round the other teammates where it can. They make way where it cannot."""
        now, radius = float(frame["t"]), self._robot.radius
        discs = [mate.disc_at(now)._replace(radius=mate.beacon.radius + ELBOW_ROOM) for mate in avoids]
        others = [mate.disc_at(now) for mate in self._turns.teammates.driving(now)]
        ways = LocalWays(self._coverage.map, pose_of(frame), radius, discs, reach, dear=others)
        is_reached = np.isfinite(ways.costs)
        is_clear = np.zeros_like(is_reached)
        is_clear[is_reached] = self._are_clear(ways.places[is_reached], leaders, now, ASIDE)
        retreat = ways.distances_to(Way.of_route(self._coverage).places[-1])
        return ways.to_the_best(np.where(is_clear, RETREAT_TOLL * retreat, np.inf))

    def _follow(self, way: list[Place], frame: Record) -> None:
        self._way, self._following = way, Follow(way, frame, self._robot, self._is_roomy)

    def _is_roomy(self, place: Place) -> bool:
        return self._coverage.map.clearance_at(*place) > self._robot.radius + ROOMY

    def _way_ahead(self, frame: Record) -> Floats:
        places = np.array(self._way).reshape(-1, 2)
        passed = int(np.hypot(*(places - Place.of(frame)).T).argmin()) if len(places) else 0
        return np.vstack([Place.of(frame), places[passed:]])

    def _face_the_route(self, frame: Record) -> Command:
        """To be off at once."""
        east, north = Way.of_route(self._coverage).places[:4][-1] - Place.of(frame)
        bearing = wrap(math.atan2(north, east) - frame["yaw"])
        return Command(0.0, float(np.clip(bearing / (2 * TURN_SECONDS), -self._robot.max_turn, self._robot.max_turn)))
