"""A cleaning job as a state machine. Readings and requests go in; a command and a status come out.

Evaluation, video and the policy node all run this, so what is measured is what runs on the robot.
"""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from sweeper_rl.config.schema import Robot, Safety
from sweeper_rl.core.types import Records
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.errors import UserError
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.leftovers import Leftover, in_words, list_leftovers
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.mission.scout import Scout
from sweeper_rl.mission.status import Ending, Readings, Request, Search, State, Status
from sweeper_rl.safety.gate import NO_GATE, STOP, Command, GateState

LOST = "the robot is lost, as its scan does not fit the map"
NOT_FOUND = "the robot is lost, and cannot find itself; check the map, or give its pose on initialpose, and start again"
WAITING = "cleaning: waiting for a blockage to go"
JUMP = 0.2  # m between the end of one step and the start of the next, which the robot cannot have driven


class Asked(Enum):
    """What the job has been told to do. One that should run may still have to wait."""

    TO_STOP = auto()
    TO_RUN = auto()
    TO_PAUSE = auto()  # until it is started again


class Hold(NamedTuple):
    """Something that a running job waits for. It carries on by itself once that has come."""

    state: State  # that the job shows meanwhile
    waits_for: str
    refuses_start: bool = True


class Danger(NamedTuple):
    """Something that pauses the job until a person has seen to it."""

    now: str
    afterwards: str


class Job:
    def __init__(
        self, safety: Safety, clean_again: Callable[[], None] = lambda: None, seed: int = 0, robot: Robot | None = None
    ) -> None:
        """`clean_again` asks whoever owns the coverage for a new one, on unswept floor.

        `robot` is needed for the drive that finds a pose, before there is a coverage.
        """
        self._robot = robot or Robot()
        self._safety, self._clean_again, self._seed = safety, clean_again, seed
        self.driver: Driver | None = None
        self.pilot: Pilot | None = None
        self.steps = 0  # driven in this job; standing by request or for the gate does not count
        self._readings = Readings(coverage=None, gate=NO_GATE)
        self._asked = Asked.TO_STOP
        self._paused_for = ""
        self._ending: Ending | None = None
        self.leftovers: list[Leftover] = []  # of the job that has ended
        self._command: Command | None = None  # that is being held; None while the robot stands
        self._held_steps = 0
        self._scout: Scout | None = None
        self._is_scouting = False  # whether the base follows a command of the scout's
        self._place: tuple[float, float] | None = None  # at the end of the last step

    def use(self, driver: Driver) -> None:
        """From the next decision on."""
        if self.pilot and driver is not self.driver:
            self.pilot.use(driver)
        self.driver = driver

    def request(self, request: Request) -> str:
        """Returns the answer in words, or raises UserError with the reason. Call `update` next, to stop the robot."""
        if request is Request.STOP:
            self._asked = Asked.TO_STOP
            self._forget_job()
            return "stopped"
        if request is Request.PAUSE:
            if self._asked is Asked.TO_STOP:
                raise UserError("there is no job to pause; start one first")
            if self._asked is Asked.TO_RUN:
                self._pause("on request")
            return self.status.reason
        if request is Request.START and (refusal := self._refusal()):
            raise UserError(refusal)
        if self._has_ended():
            self._clean_again()
            self._forget_job()
            self._readings = self._readings._replace(coverage=None, missing="the new job's floor")  # until it comes
        self._asked = Asked.TO_RUN
        return self.status.reason

    def update(self, readings: Readings) -> Command | None:
        """The command to send, or None to send nothing. A robot that has to stand gets STOP once."""
        if readings.coverage is not self._readings.coverage:
            self._forget_job()
        self._readings = readings
        if self._asked is Asked.TO_RUN and (danger := self._danger()):
            self._pause(danger.afterwards)
        if readings.search is None:
            self._scout = None
        elif self._asked is Asked.TO_RUN and len(self._holds()) == 1:  # the pose is all that it waits for
            return self._search(readings.search)
        if readings.coverage and readings.frames is not None:
            self._notice_jump(readings.coverage, readings.frames)
        if self._asked is not Asked.TO_RUN or self._holds():
            return self._stand()
        if readings.frames is None:  # only a new step brings a new command
            return None
        assert readings.coverage and self.driver, "a job with no hold has both"
        return self._drive(readings.coverage, self.driver, readings.frames)

    @property
    def status(self) -> Status:
        if self._asked is Asked.TO_RUN:
            holds = self._holds()
            if holds:
                return Status(holds[0].state, f"waiting for {holds[0].waits_for}")
            is_waiting = self.pilot is not None and self.pilot.is_waiting
            return Status(State.CLEANING, WAITING if is_waiting else "cleaning")
        status, gate = self._standing_status(), self._readings.gate
        if gate.state is GateState.FAULT:
            return status._replace(state=State.ERROR, reason=f"{status.reason}; the gate has a {gate.text}")
        return status

    @property
    def is_lost(self) -> bool:
        """Whether it has paused because the search for its pose came to nothing."""
        return self._asked is Asked.TO_PAUSE and self._paused_for == NOT_FOUND and self._readings.search is not None

    @property
    def has_just_decided(self) -> bool:
        """Whether the last command was a new one, and not the one before, held."""
        return self._command is not None and self._held_steps == 0

    def _standing_status(self) -> Status:
        if self._asked is Asked.TO_PAUSE:
            danger, reason = self._danger(), self._paused_for
            if reason == NOT_FOUND and not self.is_lost:
                reason = "the robot was lost; start the job again"
            return Status(State.PAUSED, f"paused: {danger.now if danger else reason}")
        if self._ending and self._readings.coverage:
            tally = self._readings.coverage.tally
            figures = f"{tally.share:.1%} swept by the robot's own grid, {tally.area_left:.1f} m^2 left"
            if self.leftovers:
                figures += f"; unswept places: {in_words(self.leftovers)}"
            return Status(State.IDLE, f"{self._ending.value}: {figures}", self._ending)
        return Status(State.IDLE, "idle")

    def _has_ended(self) -> bool:
        coverage = self._readings.coverage
        if self._asked is Asked.TO_RUN or coverage is None:
            return False
        return self._ending is not None or coverage.tally.finished

    def _pause(self, reason: str) -> None:
        self._asked = Asked.TO_PAUSE
        self._paused_for = reason

    def _forget_job(self) -> None:
        """What is swept stays swept: that is the coverage's."""
        self.pilot = None
        self.steps = 0
        self._ending = None
        self.leftovers = []

    def _refusal(self) -> str:
        if danger := self._danger():
            return danger.now
        for hold in self._holds():
            will_pass = self._readings.is_booting and hold.state is not State.ERROR
            if hold.refuses_start and not will_pass:
                return f"the job cannot run, as it is waiting for {hold.waits_for}"
        return ""

    def _danger(self) -> Danger | None:
        readings = self._readings
        if readings.battery < self._safety.low_battery:
            low = f"the battery is low, at {readings.battery:.0%}; charge it"
            return Danger(low, afterwards="the battery was low; start the job again")
        return None

    def _holds(self) -> list[Hold]:
        """The gravest first."""
        readings, holds = self._readings, []
        the_gate = f"the gate, which says: {readings.gate.text}"
        if readings.gate.state is GateState.FAULT:
            holds.append(Hold(State.ERROR, the_gate))
        if not self.driver:
            holds.append(Hold(State.PAUSED, "a policy"))
        if readings.search:
            holds.append(Hold(State.LOCATING, self._search_waits_for(readings.search), refuses_start=False))
        elif readings.doubts:
            holds.append(Hold(State.LOCATING, f"a better pose: {LOST}"))
        elif not (readings.coverage and readings.has_pose):
            holds.append(Hold(State.LOCATING, readings.missing))
        if not readings.has_odometry:
            holds.append(Hold(State.PAUSED, "odometry"))
        if readings.gate.state is GateState.ABSENT:
            holds.append(Hold(State.PAUSED, "the safety gate to be started"))
        if readings.gate.state is GateState.STOPPED:
            holds.append(Hold(State.PAUSED, the_gate))
        if readings.gate.state in (GateState.DISARMED, GateState.WAITING):
            holds.append(Hold(State.PAUSED, the_gate, refuses_start=False))
        if not readings.has_scan:
            holds.append(Hold(State.PAUSED, "a usable scan"))
        return holds

    def _search_waits_for(self, search: Search) -> str:
        gate = self._readings.gate
        if search.has_found:
            return "the localiser to take the pose that was found"
        if search.needs_another_view and gate.state not in (GateState.OPEN, GateState.TURNING_ONLY):
            return f"its pose: the robot must drive a little to find itself, but the gate says: {gate.text}"
        return (
            f"a better pose: {LOST}; it is searching" if self._readings.doubts else "its pose: it is searching the map"
        )

    def _stand(self) -> Command | None:
        was_driving = self._command is not None or self._is_scouting
        self._command, self._is_scouting = None, False
        return STOP if was_driving else None

    def _search(self, search: Search) -> Command | None:
        """Stand while the map is searched, and drive a little if that leaves a doubt."""
        self._scout = self._scout or Scout(self._robot)
        if search.frames is not None and not search.has_found:
            self._scout.count(search.frames)
        if self._scout.has_given_up:
            self._scout = None
            self._pause(NOT_FOUND)
        if not (self._scout and search.scan and search.needs_another_view):
            return self._stand()
        if search.frames is None:
            return None
        self._command, self._is_scouting = None, True
        return self._scout.command(search.scan, search.frames, self._readings.gate.state is GateState.OPEN)

    def _notice_jump(self, coverage: Coverage, frames: Records) -> None:
        """A robot that was carried did not come along its trail, and its plans are for another place."""
        starts = [(float(frame["from_x"]), float(frame["from_y"])) for frame in frames[0]]
        ends = [(float(frame["x"]), float(frame["y"])) for frame in frames[0]]
        has_jumped = max(map(math.dist, [self._place or starts[0], *ends[:-1]], starts)) > JUMP
        self._place = ends[-1]
        if has_jumped and self.pilot and self.driver:
            coverage.task.reroute(0)
            before, self.pilot = self.pilot, Pilot(coverage, self.driver, self._seed)
            self.pilot.assisted_steps, self.pilot.braked_steps = before.assisted_steps, before.braked_steps
            self._held_steps = coverage.task.config.policy.hold

    def _drive(self, coverage: Coverage, driver: Driver, frames: Records) -> Command | None:
        if self.pilot is None:
            coverage.forget_failures()  # a door that stopped the last job may be open now
            self.pilot = Pilot(coverage, driver, self._seed)
            self._command = None
        elif self._command is None:
            self.pilot.resume()
        if self._command is not None:  # the robot was driving during these frames
            self.steps += frames.shape[1]
            self._held_steps += frames.shape[1]

        self._ending = self._find_ending(coverage, self.pilot, frames)
        if self._ending:
            self.leftovers = list_leftovers(coverage)
            self._asked = Asked.TO_STOP
            self._command = None
            return STOP
        has_met_something = self._command is not None and self._command.speed > 0 and self.pilot.must_stop(frames)
        if self._command is None or has_met_something or self._held_steps >= coverage.task.config.policy.hold:
            must_look = self._readings.gate.state is GateState.TURNING_ONLY
            self._command = self.pilot.look_around() if must_look else self.pilot.command(frames)
            self._held_steps = 0
        return self._command

    def _find_ending(self, coverage: Coverage, pilot: Pilot, frames: Records) -> Ending | None:
        if coverage.tally.finished:
            return Ending.FINISHED
        if self.steps >= coverage.mapped.max_steps:
            return Ending.NOTHING_REACHABLE if coverage.is_done_for_now else Ending.OUT_OF_TIME
        return None if pilot.has_work(frames[0, -1], self.steps) else Ending.NOTHING_REACHABLE
