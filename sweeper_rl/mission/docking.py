"""The last half metre onto the dock, by the pose that the lidar gives, and the way off it again."""

import math
from enum import Enum, auto

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP, pose_of
from sweeper_rl.core.geometry import compose, moved
from sweeper_rl.core.types import Pose, Record, Records
from sweeper_rl.maps.places import Dock
from sweeper_rl.mission.legs import Leg
from sweeper_rl.mission.manoeuvres import Headway
from sweeper_rl.mission.status import Readings, State, Status
from sweeper_rl.safety.bounds import DOCK_REACHES_OUT
from sweeper_rl.safety.gate import STOP, Command
from sweeper_rl.safety.handover import Handover, Outcome

CREEP, SLOWEST = 0.12, 0.03  # m/s
LINES_UP_IN = 0.1  # m; the distance to the dock's axis shrinks on this scale
FACING = 0.08  # rad
ARRIVED = 0.004  # m
ONTO_THE_CONTACTS = 0.01, 0.02  # m, at least and at most, that the robot drives on after they first charge
PUSHES_ON = 0.04  # m past the dock's pose, if they do not charge there
AGAINST_THE_DOCK = 0.06  # m short of its pose, within which whatever stops the robot is the dock
HEARS_WITHIN = 3.0  # s; some batteries report only once a second
STAYS_ON = 0.6  # s at rest, before charging counts
BASE_TAKES = 90.0  # s at the most, to dock or undock by itself
STRAYS = 1.5  # m from the dock
BACKS_OFF = 0.15  # m
CHARGES_WITHIN = 0.3  # m of the dock's pose; a robot that charges elsewhere is on a cable


class Result(Enum):
    DOCKED = auto()
    MISSED = auto()


def is_docked(dock: Dock, pose: Pose, is_charging: bool | None) -> bool:
    """By the pose alone, if the base does not say whether it charges."""
    if is_charging is None:
        return dock.holds(pose)
    return is_charging and math.dist(pose[:2], dock.pose[:2]) < CHARGES_WITHIN


def is_lane_blocked(dock: Dock, frame: Record, radius: float) -> bool:
    """Whether the lidar shows something that the body would meet before it is on the dock."""
    offset = dock.offset(pose_of(frame))
    ahead, aside = moved(offset, frame["hits"][np.isfinite(frame["ranges"])]).T
    from_the_way = np.hypot(ahead - ahead.clip(min(offset[0], 0), 0), aside)
    return bool(((from_the_way < radius - DOCK_REACHES_OUT) & (ahead > offset[0])).any())


class Approach:
    """One try, from the staging pose. `result` is None until it is over."""

    handover = Handover.NONE

    def __init__(self, dock: Dock, aside: float, config: Config) -> None:
        """It aims `aside` metres to the left of the dock's pose."""
        x, y, yaw = compose(dock.pose, (0.0, aside, 0.0))
        self._dock, self._aim, self._robot = dock, Dock(x=x, y=y, yaw=yaw), config.robot
        self._answers_in = config.policy.hold * STEP + config.robot.delay + config.robot.lag  # s
        self._headway = Headway(config.robot)
        self._is_facing = self._has_touched = False
        self._stop_at = 0.0  # m past the dock's pose
        self._stopped_at: float | None = None  # when
        self.result: Result | None = None

    def command(self, frame: Record, readings: Readings) -> Command:
        past, aside, turned = self._aim.offset(pose_of(frame))
        if readings.is_charging and not self._has_touched and past > -CHARGES_WITHIN:
            self._has_touched = True
            least, most = ONTO_THE_CONTACTS
            self._stop_at = past if self._stopped_at is not None else min(max(past + least, 0.0), past + most)
        if not self._is_facing:
            return self._face(turned + math.atan2(aside, 2 * LINES_UP_IN), frame)
        is_held = frame["bumper"] or frame["cliff"] or self._headway.is_held(frame)
        if self._stopped_at is not None or is_held or past >= self._stop_at - ARRIVED:
            return self._settle(frame, readings, past)
        steady = min(CREEP, LINES_UP_IN / 3 / self._answers_in)  # a base that answers late would swing about the axis
        speed = min(max((self._stop_at - past) / (2 * self._answers_in), SLOWEST), steady)
        curvature = -aside / LINES_UP_IN**2 - 2 * math.sin(turned) / LINES_UP_IN  # critically damped
        return Command(speed, self._within_limit(speed * curvature))

    def _face(self, error: float, frame: Record) -> Command:
        error = math.remainder(error, math.tau)
        self._is_facing = abs(error) < FACING and abs(frame["turn"]) < 4 * FACING
        return STOP if self._is_facing else Command(0.0, self._within_limit(-error / (1.5 * self._answers_in)))

    def _settle(self, frame: Record, readings: Readings, past: float) -> Command:
        now = float(frame["t"])
        self._stopped_at = now if self._stopped_at is None else self._stopped_at
        if now - self._stopped_at < STAYS_ON:
            return STOP
        if past > -AGAINST_THE_DOCK and readings.is_charging is None:
            self.result = Result.DOCKED
        elif is_docked(self._dock, pose_of(frame), bool(readings.is_charging)):
            self.result = Result.DOCKED
        elif now - self._stopped_at < HEARS_WITHIN:
            pass
        elif self._stop_at == 0 and past > -AGAINST_THE_DOCK and not frame["bumper"]:
            self._stop_at, self._stopped_at = PUSHES_ON, None
            self._headway.renew()
        else:
            self.result = Result.MISSED
        return STOP

    def _within_limit(self, turn: float) -> float:
        return min(max(turn, -self._robot.max_turn), self._robot.max_turn)


class BasesApproach:
    """The same, by a base that docks itself. The job keeps asking to stand, so that the gate knows it is alive."""

    handover = Handover.DOCK

    def __init__(self, dock: Dock, frame: Record) -> None:
        self._dock, self._began = dock, float(frame["t"])
        self.result: Result | None = None

    def command(self, frame: Record, readings: Readings) -> Command:
        outcome = readings.handover.outcome_of(Handover.DOCK)
        has_strayed = math.dist(pose_of(frame)[:2], self._dock.pose[:2]) > STRAYS
        if outcome is Outcome.DONE:
            self.result = Result.DOCKED
        elif outcome is Outcome.FAILED or has_strayed or frame["t"] - self._began > BASE_TAKES:
            self.result = Result.MISSED
        return STOP


class Undocking(Leg):
    """A base that docks itself is woken first. Then the robot backs off, as far as it still must and may."""

    def __init__(self, dock: Dock, config: Config, frame: Record, wakes_the_base: bool = True) -> None:
        self._dock, self._robot = dock, config.robot
        self._began = float(frame["t"])
        self._headway = Headway(config.robot)
        self._waits_for_the_base = wakes_the_base and config.base.docking != "plain"

    @property
    def handover(self) -> Handover:
        return Handover.UNDOCK if self._waits_for_the_base else Handover.NONE

    @property
    def status(self) -> Status:
        return Status(State.CLEANING, "cleaning: leaving the dock")

    def watch(self, frames: Records, readings: Readings, driven_steps: int) -> None:
        frame = frames[0, -1]
        if self._waits_for_the_base:
            is_running = readings.handover.outcome_of(Handover.UNDOCK) is Outcome.RUNNING
            if is_running and frame["t"] - self._began < BASE_TAKES:
                return
            self._waits_for_the_base = False
        past, aside, turned = self._dock.offset(pose_of(frame))
        is_off = math.hypot(past, aside) >= min(BACKS_OFF, self._robot.reverse_limit) or abs(turned) > math.pi / 4
        self.is_over = is_off or not self._robot.max_reverse or self._headway.is_held(frame)

    def command(self, frames: Records, readings: Readings) -> Command:
        return STOP if self._waits_for_the_base else Command(-self._robot.max_reverse, 0.0)

    def resume(self, was_moved: bool) -> None:
        self._headway.renew()
