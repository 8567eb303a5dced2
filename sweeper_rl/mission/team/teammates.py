"""The teammates as the rest of a job sees them, and what that job wants them to know."""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.geometry import advance
from sweeper_rl.core.types import Bools, Floats, Record
from sweeper_rl.maps.layers import Disc
from sweeper_rl.mission.team.messages import Beacon, Precedence

DRIVING = "cleaning", "returning"  # among the states of `job_state`
PLACE_LASTS = 1.5  # s; after that, only the lidar tells where a teammate is
FORESEEN = 0.6  # s at the most, for which it is taken to have driven on
FUZZ = 0.15  # m around its body, within which a return is of it
KEEP_OFF = 0.07  # m between two bodies
HEADWAY = 1.0  # s; two robots that close in on each other each use up less than half of the gap in a decision
SWERVE = 0.3  # rad that the robot may turn before its next decision


class Teammate(NamedTuple):
    beacon: Beacon
    heard_at: float

    @property
    def name(self) -> str:
        return self.beacon.name

    @property
    def is_under_way(self) -> bool:
        """One that waits for the last stretch to its dock to clear is, too."""
        state, dock = self.beacon.state, self.beacon.dock
        return state in DRIVING or (state == "paused" and dock is not None and dock.holds_it)

    def disc_at(self, now: float) -> Disc:
        x, y, _ = advance(self.beacon.pose, self.beacon.speed * min(max(now - self.heard_at, 0), FORESEEN), 0.0)
        return Disc(x, y, self.beacon.radius)

    def gap(self, place: tuple[float, float], radius: float, now: float) -> float:
        return math.dist(self.disc_at(now)[:2], place) - self.beacon.radius - radius


class Intent(NamedTuple):
    """In place of the route, and of the robot's own precedence."""

    way: Floats  # [waypoint, xy]
    precedence: Precedence


class Teammates:
    """It is empty for a robot that works alone."""

    def __init__(self, radius: float) -> None:
        self._radius = radius
        self.own_name = ""
        self.heard: list[Teammate] = []
        self.intent: Intent | None = None

    def driving(self, now: float) -> list[Teammate]:
        """Those that take turns. Any other is left to the lidar, like a person or a box."""
        return [mate for mate in self.heard if mate.is_under_way and now - mate.heard_at < PLACE_LASTS]

    def explain(self, returns: Floats, now: float) -> Bools:
        """Which [return, xy] on the map are of a teammate that drives."""
        is_theirs = np.zeros(len(returns), bool)
        for x, y, radius in (mate.disc_at(now) for mate in self.driving(now)):
            is_theirs |= np.hypot(*(returns - (x, y)).T) < radius + FUZZ
        return is_theirs

    def are_within(self, gap: float, frame: Record) -> bool:
        place, now = pose_of(frame)[:2], float(frame["t"])
        return any(mate.gap(place, self._radius, now) < gap for mate in self.driving(now))

    def safe_speed(self, speed: float, frame: Record) -> float:
        """The nearest to this one, forwards or backwards, at which the robot can stop short of them all."""
        (x, y, yaw), now = pose_of(frame), float(frame["t"])
        heading, fastest = yaw if speed >= 0 else yaw + math.pi, abs(speed)
        for mate in self.heard:
            for moment in (now, mate.heard_at + FORESEEN) if now - mate.heard_at < PLACE_LASTS else ():
                disc = mate.disc_at(moment)
                bearing = abs(math.remainder(math.atan2(disc.y - y, disc.x - x) - heading, math.tau))
                closing = math.cos(max(bearing - SWERVE, 0.0))
                if closing > 0:
                    spare = max(mate.gap((x, y), self._radius, moment) - KEEP_OFF, 0.0)
                    fastest = min(fastest, spare / HEADWAY / closing)
        return math.copysign(fastest, speed)
