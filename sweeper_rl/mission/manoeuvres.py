"""Short, fixed ways of getting out of trouble. While one runs, no driver is asked."""

import math
from collections.abc import Callable
from typing import Protocol

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.geometry import between, wrap
from sweeper_rl.core.types import Record
from sweeper_rl.mission.trail import Place, Trail
from sweeper_rl.safety.gate import Command

ARRIVED = 0.03  # m
LOOK_AHEAD = 0.11  # m, to the place that the robot steers for
FACING = 0.4  # rad off that, from which it turns on the spot
SPEED = 0.25  # m/s
BRISKER = 2.0  # times the speed and the look ahead, where there is room
TURN_SECONDS = 0.4  # in which a heading error would be closed
LOOK_BACK = 0.1  # m, to the crumb that a reversing robot steers for
TURNS_ON = 0.5  # rad after the cliff sensors are clear, to face away from the edge and not along it
LEAST_HEADWAY = 0.01  # m
HELD_AFTER = 0.8  # s without that much


class Manoeuvre(Protocol):
    def command(self, frame: Record) -> Command | None:
        """None once it is over."""


class Headway:
    """Notices that the robot does not go where it is told to."""

    def __init__(self, robot: Robot) -> None:
        self._patience = HELD_AFTER + robot.delay
        self._place: Place | None = None
        self._since = 0.0

    def renew(self) -> None:
        self._place = None

    def is_held(self, frame: Record) -> bool:
        if self._place is None or math.dist(Place.of(frame), self._place) > LEAST_HEADWAY:
            self._place, self._since = Place.of(frame), float(frame["t"])
        return float(frame["t"]) - self._since > self._patience


class Follow:
    """Drives along a line of places, slowly unless it is told that there is room."""

    def __init__(
        self, places: list[Place], frame: Record, robot: Robot, is_roomy: Callable[[Place], bool] = lambda _: False
    ) -> None:
        self._ahead, self._robot, self._is_roomy = places[::-1], robot, is_roomy
        self._headway = Headway(robot)
        self._turn_until = self._after_a_full_turn(frame)
        self.fell_short = False

    def command(self, frame: Record) -> Command | None:
        pace = BRISKER if self._has_room(Place.of(frame)) else 1.0
        while self._ahead:
            ahead, aside = _seen_from(frame, self._ahead[-1])
            if math.hypot(ahead, aside) > (pace * LOOK_AHEAD if len(self._ahead) > 1 else ARRIVED):
                return self._toward(math.atan2(aside, ahead), pace * SPEED, frame)
            self._ahead.pop()
            self._turn_until = self._after_a_full_turn(frame)
        return None

    def _has_room(self, place: Place) -> bool:
        """Here, and on a stretch ahead that is long enough to slow down in."""
        for onward in [place, *reversed(self._ahead)]:
            if not self._is_roomy(onward):
                return False
            if math.dist(onward, place) > (BRISKER + 1) * LOOK_AHEAD:
                return True
        return False

    def _toward(self, bearing: float, top_speed: float, frame: Record) -> Command | None:
        is_facing = abs(bearing) < FACING
        if not is_facing and frame["t"] < self._turn_until:
            self._headway.renew()
        if self._headway.is_held(frame):
            self.fell_short = True
            return None
        speed = min(top_speed, self._robot.max_speed) * max(1 - (bearing / FACING) ** 2, 0)
        return Command(speed, _within(bearing / (TURN_SECONDS + self._robot.delay), self._robot.max_turn))

    def _after_a_full_turn(self, frame: Record) -> float:
        return float(frame["t"]) + math.tau / self._robot.max_turn


class BackOff:
    """Reverses off a bump, an edge or a pinch. Where that does not get the cliff sensors back over floor, it turns."""

    def __init__(self, metres: float, trail: Trail, frame: Record, robot: Robot) -> None:
        """It goes on for `metres` after the bumper and the cliff sensors are clear."""
        self._metres, self._robot = metres, robot
        self._crumbs = trail.last(robot.reverse_limit + LOOK_BACK)
        self._start = self._cleared_at = Place.of(frame)
        self._headway = Headway(robot)
        self._turn = 0.0
        self._edge_heading: float | None = None  # when a cliff was last seen during the turn
        self.fell_short = not robot.max_reverse  # whether the gate or the base held the robot before it was done

    @property
    def has_turned(self) -> bool:
        return self._edge_heading is not None

    def command(self, frame: Record) -> Command | None:
        if self.has_turned:
            return self._turn_away(frame)
        if frame["bumper"] or frame["cliff"]:
            self._cleared_at = Place.of(frame)
        elif math.dist(Place.of(frame), self._cleared_at) >= self._metres:
            return None
        reversed_by, _ = _seen_from(frame, self._start)
        self.fell_short |= reversed_by >= self._robot.reverse_limit or self._headway.is_held(frame)

        bearing = self._bearing_behind(frame)
        if not self.fell_short:
            turn = 2 * self._robot.max_reverse * math.sin(bearing) / LOOK_BACK  # pure pursuit
            return Command(-self._robot.max_reverse, _within(turn, self._robot.max_turn))
        self._turn = math.copysign(self._robot.max_turn, -bearing)
        return self._turn_away(frame)

    def _turn_away(self, frame: Record) -> Command | None:
        if frame["cliff"]:
            self._edge_heading = float(frame["yaw"])
        if self._edge_heading is None or abs(wrap(frame["yaw"] - self._edge_heading)) >= TURNS_ON:
            return None
        return Command(0.0, self._turn)

    def _bearing_behind(self, frame: Record) -> float:
        """Of the way back, from straight behind."""
        for crumb in reversed(self._crumbs):
            ahead, aside = _seen_from(frame, crumb)
            if -ahead > LOOK_BACK / 2:
                return math.atan2(-aside, -ahead)
        return 0.0


def _seen_from(frame: Record, place: Place) -> tuple[float, float]:
    ahead, aside, _ = between(pose_of(frame), (*place, 0.0))
    return float(ahead), float(aside)


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
