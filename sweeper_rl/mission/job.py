"""A cleaning job as a state machine. Readings and requests go in; a command and a status come out.

Evaluation, video and the policy node all run this, so what is measured is what runs on the robot.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from sweeper_rl.config.schema import Safety
from sweeper_rl.core.types import Records
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.tracker import LOST_AFTER
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.mission.status import Ending, Readings, Request, State, Status
from sweeper_rl.safety.gate import NO_GATE, STOP, Command, GateState

LOST = "the robot is lost, as its scan does not fit the map; give its pose again on initialpose"


class Phase(Enum):
    """What has been asked for. A running job may still have to wait."""

    STOPPED = auto()
    RUNNING = auto()
    PAUSED = auto()  # until it is started again


class Hold(NamedTuple):
    """Something that a running job waits for. It carries on by itself once that has come."""

    state: State
    waits_for: str
    bars_starting: bool


class Job:
    def __init__(self, safety: Safety, clean_again: Callable[[], None] = lambda: None, seed: int = 0) -> None:
        """`clean_again` asks whoever owns the coverage for a new one, on unswept floor."""
        self._safety, self._clean_again, self._seed = safety, clean_again, seed
        self.driver: Driver | None = None
        self.pilot: Pilot | None = None
        self.steps = 0  # driven in this job; standing by request or for the gate does not count
        self._readings = Readings(coverage=None, gate=NO_GATE)
        self._phase = Phase.STOPPED
        self._pause_reason = ""
        self._ending: Ending | None = None
        self._command: Command | None = None  # that is being held; None while the robot stands
        self._held_steps = 0

    def use(self, driver: Driver) -> None:
        """From the next decision on."""
        if self.pilot and driver is not self.driver:
            self.pilot.use(driver)
        self.driver = driver

    def request(self, request: Request) -> str:
        """Returns the answer in words, or raises UserError with the reason. Call `update` next, to stop the robot."""
        if request is Request.STOP:
            self._phase = Phase.STOPPED
            self._forget_job()
            return "stopped"
        if request is Request.PAUSE:
            if self._phase is Phase.STOPPED:
                raise UserError("there is no job to pause; call start_cleaning first")
            if self._phase is Phase.RUNNING:
                self._pause("on request")
            return self.status.reason
        if request is Request.START and (refusal := self._refusal()):
            raise UserError(refusal)
        self._start()
        return self.status.reason

    def update(self, readings: Readings) -> Command | None:
        """The command to send. A robot that has to stand gets STOP once, and then None."""
        if readings.coverage is not self._readings.coverage:
            self._forget_job()
        self._readings = readings
        if self._phase is Phase.RUNNING and (danger := self._danger(LOST_AFTER)):
            self._pause(danger)
        if self._phase is not Phase.RUNNING or self._hold():
            return self._stand()
        if readings.frames is None:
            return None
        assert readings.coverage and self.driver, "a job with no hold has both"
        return self._drive(readings.coverage, self.driver, readings.frames)

    @property
    def status(self) -> Status:
        if self._phase is Phase.PAUSED:
            return Status(State.PAUSED, f"paused: {self._pause_reason}")
        if self._phase is Phase.RUNNING:
            hold = self._hold()
            return Status(hold.state, f"waiting for {hold.waits_for}") if hold else Status(State.CLEANING, "cleaning")
        if self._ending and self._readings.coverage:
            tally = self._readings.coverage.tally
            figures = f"{tally.share:.1%} swept by the robot's own grid, {tally.area_left:.1f} m^2 left"
            return Status(State.IDLE, f"{self._ending.value}: {figures}", self._ending)
        return Status(State.IDLE, "idle")

    def _start(self) -> None:
        coverage = self._readings.coverage
        if self._phase is not Phase.RUNNING and coverage and (self._ending or coverage.tally.finished):
            self._readings = self._readings._replace(coverage=None, missing="the new job's floor", is_starting=True)
            self._forget_job()
            self._clean_again()
        self._phase = Phase.RUNNING

    def _pause(self, reason: str) -> None:
        self._phase = Phase.PAUSED
        self._pause_reason = reason

    def _forget_job(self) -> None:
        """What is swept stays swept: that is the coverage's."""
        self.pilot = None
        self.steps = 0
        self._ending = None

    def _refusal(self) -> str:
        if danger := self._danger(doubts=1):
            return danger
        for hold in self._holds():
            if hold.state is State.ERROR or (hold.bars_starting and not self._readings.is_starting):
                return f"the job cannot run, as it is waiting for {hold.waits_for}"
        return ""

    def _danger(self, doubts: int) -> str:
        """What pauses the job until a person has seen to it. The robot is lost after this many `doubts`."""
        if self._readings.battery < self._safety.low_battery:
            return f"the battery is low, at {self._readings.battery:.0%}; charge it"
        return LOST if self._readings.doubts >= doubts else ""

    def _hold(self) -> Hold | None:
        return next(iter(self._holds()), None)

    def _holds(self) -> list[Hold]:
        """The gravest first."""
        readings, holds = self._readings, []
        gate = f"the gate, which says: {readings.gate.text}"
        if readings.gate.state is GateState.FAULT:
            holds.append(Hold(State.ERROR, gate, bars_starting=True))
        if not self.driver:
            holds.append(Hold(State.PAUSED, "a policy", bars_starting=True))
        if readings.doubts:
            holds.append(Hold(State.LOCATING, f"a better pose: {LOST}", bars_starting=True))
        if not readings.coverage:
            holds.append(Hold(State.LOCATING, readings.missing, bars_starting=True))
        if not readings.has_odometry:
            holds.append(Hold(State.PAUSED, "odometry", bars_starting=True))
        if readings.gate.state is GateState.ABSENT:
            holds.append(Hold(State.PAUSED, "the safety gate to be started", bars_starting=True))
        elif readings.gate.state not in (GateState.OPEN, GateState.TURNING_ONLY, GateState.FAULT):
            holds.append(Hold(State.PAUSED, gate, bars_starting=readings.gate.state is GateState.STOPPED))
        if not readings.has_scan:
            holds.append(Hold(State.PAUSED, "a usable scan", bars_starting=True))
        return holds

    def _stand(self) -> Command | None:
        was_driving = self._command is not None
        self._command = None
        return STOP if was_driving else None

    def _drive(self, coverage: Coverage, driver: Driver, frames: Records) -> Command | None:
        is_first = self.pilot is None or self._command is None
        if self.pilot is None:
            self.pilot = Pilot(coverage, driver, self._seed)
        elif self._command is None:
            self.pilot.resume()
        else:
            self.steps += frames.shape[1]
            self._held_steps += frames.shape[1]

        self._ending = self._find_ending(coverage, self.pilot)
        if self._ending:
            self._phase = Phase.STOPPED
            return self._stand()
        if is_first or self._held_steps >= coverage.task.config.policy.hold:
            must_look = self._readings.gate.state is GateState.TURNING_ONLY
            self._command = self.pilot.look_around() if must_look else self.pilot.command(frames)
            self._held_steps = 0
        return self._command

    def _find_ending(self, coverage: Coverage, pilot: Pilot) -> Ending | None:
        if coverage.tally.finished:
            return Ending.FINISHED
        if self.steps >= coverage.mapped.max_steps:
            return Ending.OUT_OF_TIME
        return None if pilot.has_work() else Ending.NOTHING_REACHABLE
