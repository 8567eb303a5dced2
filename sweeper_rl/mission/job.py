"""A cleaning job as a state machine. Readings and requests go in; a command and a status come out.

Evaluation, video and the policy node all run this, so what is measured is what runs on the robot.
This part decides whether the robot may drive. `outing.py` decides where to.
"""

import math
import sys
from collections.abc import Callable, Sequence
from enum import Enum, auto

import shapely

from sweeper_rl.config.schema import Robot, Safety
from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.types import Pose, Records
from sweeper_rl.drivers.protocol import Driver, DriverFault
from sweeper_rl.errors import UserError
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.places_fit import require_reachable
from sweeper_rl.maps.regions import Region
from sweeper_rl.mission.cleaning import Cleaning
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.docking import is_docked
from sweeper_rl.mission.holds import Danger, Hold, find_danger, find_holds
from sweeper_rl.mission.leftovers import Leftover, in_words
from sweeper_rl.mission.outing import Outing
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.mission.scout import Scout
from sweeper_rl.mission.status import Ending, Readings, Request, Search, State, Status
from sweeper_rl.safety.gate import NO_GATE, STOP, Command, GateState
from sweeper_rl.safety.handover import Handover

NOT_FOUND = "the robot is lost, and cannot find itself; check the map, or give its pose on initialpose, and start again"
NO_DOCK = "this stack cannot dock, as no dock is known; give it places:=FILE with a dock, or carry the robot there"
JUMP = 0.2  # m between the end of one step and the start of the next, which the robot cannot have driven


class Asked(Enum):
    """What the job has been told to do. One that should run may still have to wait."""

    TO_STOP = auto()
    TO_RUN = auto()
    TO_PAUSE = auto()  # until it is started again


class Job:
    def __init__(
        self, safety: Safety, clean_again: Callable[[], None] = lambda: None, seed: int = 0, robot: Robot | None = None,
        places: Places | None = None,
    ) -> None:  # fmt: skip
        """`clean_again` asks whoever owns the coverage for a new one, on unswept floor.

        `robot` is needed for the drive that finds a pose, before there is a coverage.
        """
        self._robot = robot or Robot()
        self._safety, self._clean_again, self._seed = safety, clean_again, seed
        self.places = places or Places()
        self.driver: Driver | None = None
        self.rooms: tuple[str, ...] = ()  # of this job or the last one; none for the whole home
        self.outing: Outing | None = None  # from the first step on which the robot may drive
        self.number = 0  # counts the jobs that were started
        self._readings = Readings(coverage=None, gate=NO_GATE)
        self._asked = Asked.TO_STOP
        self._paused_for = ""
        self.fault = ""  # why the policy could give no action; it holds until the job is started again or stopped
        self._has_work = False  # and is not merely to return to the dock
        self._is_homeward = False  # with no work left
        self.needs_new_floor = False  # for the next job, as the last one has ended
        self._command: Command | None = None  # that is being held; None while the robot stands
        self._held_steps = 0
        self._was_held = False
        self._scout: Scout | None = None
        self._is_scouting = False  # whether the base follows a command of the scout's
        self._pose: Pose | None = None  # at the end of the last step

    # Requests.

    def use(self, driver: Driver) -> None:
        """From the next decision on."""
        if self.pilot and driver is not self.driver:
            self.pilot.use(driver)
        self.driver = driver

    def request(self, request: Request, rooms: Sequence[str] = ()) -> str:
        """Returns the answer in words, or raises UserError with the reason. Call `update` next, to stop the robot.

        `rooms` are those of a job that the request begins.
        """
        if request is Request.STOP:
            self._stop()
            return "stopped"
        if request is Request.PAUSE:
            if self._asked is Asked.TO_STOP:
                raise UserError("there is no job to pause; start one first")
            if self._asked is Asked.TO_RUN:
                self._pause("on request")
        elif request is Request.DOCK:
            self._send_home()
        else:
            self._start(rooms, may_refuse=request is Request.START)
        return self.status.reason

    def use_places(self, places: Places) -> None:
        """The job goes on with those of its rooms that are still there. If none is, it is stopped."""
        rooms = tuple(name for name in self.rooms if name in places.rooms)
        if self.rooms and not rooms and self._has_work:
            self._stop()
        if self._asked is not Asked.TO_STOP:
            self.outing = None
        self.places, self.rooms = places, rooms

    def recall(self, rooms: Sequence[str], is_unfinished: bool, needs_new_floor: bool) -> None:
        """The last job before a restart. An unfinished one waits to be started again."""
        self.rooms, self._has_work, self.needs_new_floor = tuple(rooms), is_unfinished, needs_new_floor
        self.number += 1
        if is_unfinished:
            self._pause("the stack was restarted; start the job again to carry on")

    def expire(self) -> None:
        """The floor has had time to get dirty again, so the next start begins a new job."""
        if self._asked is not Asked.TO_RUN:
            self._stop()
            self.needs_new_floor = True

    def _start(self, rooms: Sequence[str], may_refuse: bool) -> None:
        coverage = self._readings.coverage
        is_finished = self._asked is Asked.TO_STOP and not self.outing and coverage and coverage.tally.finished
        is_paused_on_its_way_home = self._asked is Asked.TO_PAUSE and self._is_homeward
        carries_on = self._has_work or is_paused_on_its_way_home
        chosen = self.rooms if carries_on else self.places.rooms_named(rooms)
        if may_refuse and (refusal := self._refusal()):
            raise UserError(refusal)
        if not carries_on:
            if coverage:
                require_reachable(self.places, chosen, coverage.mapped, self._robot)
            is_another_job = self.number > 0 and chosen != self.rooms
            if self.needs_new_floor or is_finished or is_another_job:
                self._clean_again()
                self._readings = self._readings._replace(coverage=None, missing="the new job's floor")  # until it comes
            self.rooms, self.outing = chosen, None
            self._has_work, self._is_homeward, self.needs_new_floor = True, False, False
            self.number += 1
        self._asked, self.fault = Asked.TO_RUN, ""

    def _send_home(self) -> None:
        if not self.places.dock:
            raise UserError(NO_DOCK)
        if refusal := self._refusal():
            raise UserError(refusal)
        if self.outing and not self.outing.is_over:
            self.outing.send_home()
        else:
            self.outing = None
        self.needs_new_floor |= self._has_work
        self._has_work, self._is_homeward = False, True
        self._asked, self.fault = Asked.TO_RUN, ""

    def _stop(self) -> None:
        """What is swept stays swept: that is the coverage's. Only a finished job leaves nothing to carry on."""
        if self.outing and self.outing.ending not in (None, Ending.FINISHED, Ending.SENT_HOME):
            self.needs_new_floor = False
        if self._readings.coverage and self._readings.coverage.focus:
            self._readings.coverage.focus_on(None)
        self._asked, self._has_work, self.outing = Asked.TO_STOP, False, None
        self.fault = ""

    def _pause(self, reason: str) -> None:
        self._asked = Asked.TO_PAUSE
        self._paused_for = reason

    def _refusal(self) -> str:
        if danger := self._danger():
            return danger.now
        for hold in self._holds():
            will_pass = self._readings.is_booting and hold.state is not State.ERROR
            if hold.refuses_start and not will_pass:
                return f"the job cannot run, as it is waiting for {hold.waits_for}"
        return ""

    def _danger(self) -> Danger | None:
        """A robot that has a dock sees to its battery itself."""
        return find_danger(self._readings, 0.0 if self.places.dock else self._safety.low_battery)

    def _holds(self) -> list[Hold]:
        return find_holds(self._readings, has_driver=self.driver is not None or not self._has_work)

    # How things stand.

    @property
    def cleaning(self) -> Cleaning | None:
        return self.outing.cleaning if self.outing else None

    @property
    def pilot(self) -> Pilot | None:
        return self.cleaning.pilot if self.cleaning else None

    @property
    def steps(self) -> int:
        return self.cleaning.steps if self.cleaning else 0

    @property
    def leftovers(self) -> list[Leftover]:
        """Of the job that has ended."""
        return self.cleaning.leftovers if self.cleaning else []

    @property
    def is_unfinished(self) -> bool:
        """Whether a job has been started, and has neither ended nor been stopped."""
        return self._has_work

    @property
    def is_docked(self) -> bool:
        dock = self.places.dock
        return bool(dock and self._pose and is_docked(dock, self._pose, self._readings.is_charging))

    @property
    def is_in_transit(self) -> bool:
        """Whether the job has the robot anywhere but at its work, so that the floor there does not count as swept."""
        if self._asked is not Asked.TO_RUN:
            return self.is_docked
        is_at_work = self.outing is not None and self.outing.is_at_work
        return bool(self.places.dock or self.rooms) and not is_at_work

    @property
    def wants_motors(self) -> bool:
        is_waiting = self.pilot is None or self.pilot.is_waiting
        return self._asked is Asked.TO_RUN and self._command is not None and not (self.is_in_transit or is_waiting)

    @property
    def handover(self) -> Handover:
        leg = self.outing.leg if self.outing and self._command is not None else None
        return leg.handover if leg else Handover.NONE

    @property
    def is_lost(self) -> bool:
        """Whether it has paused because the search for its pose came to nothing."""
        return self._asked is Asked.TO_PAUSE and self._paused_for == NOT_FOUND and self._readings.search is not None

    @property
    def is_paused(self) -> bool:
        """Until someone starts it again."""
        return self._asked is Asked.TO_PAUSE

    @property
    def has_just_decided(self) -> bool:
        """Whether the last command was a new one, and not the one before, held."""
        return self._command is not None and self._held_steps == 0

    @property
    def status(self) -> Status:
        if self._asked is Asked.TO_RUN:
            return self._running_status()
        status, gate = self._standing_status(), self._readings.gate
        if gate.state is GateState.FAULT:
            return status._replace(state=State.ERROR, reason=f"{status.reason}; the gate has a {gate.text}")
        return status

    def _running_status(self) -> Status:
        if holds := self._holds():
            return Status(holds[0].state, f"waiting for {holds[0].waits_for}")
        if self.outing and (status := self.outing.status):
            return status
        if self._has_work:
            return Status(State.CLEANING, "cleaning")
        return Status(State.RETURNING, "returning to the dock")

    def _standing_status(self) -> Status:
        danger = self._danger()
        if self.fault:
            return Status(State.ERROR, self.fault)
        if self._asked is Asked.TO_PAUSE:
            reason = self._paused_for
            if reason == NOT_FOUND and not self.is_lost:
                reason = "the robot was lost; start the job again"
            return Status(State.PAUSED, f"paused: {danger.now if danger else reason}")
        state = State.DOCKED if self.is_docked else State.IDLE
        if self.cleaning and (ending := self.cleaning.ending):
            tally = self.cleaning.tally
            figures = f"{tally.in_words} swept by the robot's own grid, {tally.area_left:.1f} m^2 left"
            if self.leftovers:
                figures += f"; unswept places: {in_words(self.leftovers)}"
            return Status(state, f"{ending.value}: {figures}", ending)
        return Status(state, f"idle: {danger.now}" if danger and self._readings.zone else state.value)

    # Each step.

    def update(self, readings: Readings) -> Command | None:
        """The command to send, or None to send nothing. A robot that has to stand gets STOP once."""
        if readings.coverage is not self._readings.coverage:
            self._change_coverage(self._readings.coverage, readings.coverage)
        self._readings = readings
        if self._asked is Asked.TO_RUN and (danger := self._danger()):
            self._pause(danger.afterwards)
        if readings.search is None:
            self._scout = None
        elif self._asked is Asked.TO_RUN and len(self._holds()) == 1:  # the pose is all that it waits for
            return self._search(readings.search)
        if readings.coverage and readings.frames is not None:
            self._notice_jump(readings.frames)
        if self._asked is not Asked.TO_RUN or self._holds():
            self._was_held = True
            return self._stand()
        if readings.frames is None:  # only a new step brings a new command
            return None
        assert readings.coverage, "a job with no hold has one"
        try:
            outing = self.outing = self.outing or self._set_out(readings.coverage)
        except UserError as error:  # a job that was started before there was a map could not be checked then
            self._has_work = False
            self._pause(str(error))
            return self._stand()
        try:
            return self._drive(outing, readings.coverage, readings.frames)
        except DriverFault as fault:
            self.fault = str(fault)
            self._pause(self.fault)
            return self._stand()

    def _change_coverage(self, old: Coverage | None, new: Coverage | None) -> None:
        if self.outing and old and new and new.job_mark is old.job_mark:
            self.outing.carry_on(new)
            self._held_steps = sys.maxsize
        else:
            self.outing = None

    def _stand(self) -> Command | None:
        was_driving = self._command is not None or self._is_scouting
        self._command, self._is_scouting = None, False
        return STOP if was_driving else None

    def _search(self, search: Search) -> Command | None:
        """Stand while the map is searched, and drive a little if that leaves a doubt."""
        self._was_held = True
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

    def _notice_jump(self, frames: Records) -> None:
        starts = [(float(frame["from_x"]), float(frame["from_y"])) for frame in frames[0]]
        ends = [(float(frame["x"]), float(frame["y"])) for frame in frames[0]]
        has_jumped = max(map(math.dist, [self._pose[:2] if self._pose else starts[0], *ends[:-1]], starts)) > JUMP
        self._pose = pose_of(frames[0, -1])
        if has_jumped and self.outing and self.outing.leg:
            self.outing.leg.resume(was_moved=True)
            self._held_steps = sys.maxsize

    def _set_out(self, coverage: Coverage) -> Outing:
        outing = Outing(coverage, self.places.dock, self._readings)
        if self._has_work:
            assert self.driver, "a job with work and no hold has one"
            require_reachable(self.places, self.rooms, coverage.mapped, self._robot)
            shapes = {name: self.places.room_shape(name) for name in self.rooms}
            if shapes and coverage.surroundings.teammates.own_name:  # a whole team would crowd one room
                shapes = {", ".join(shapes): shapely.union_all(list(shapes.values()))}
            regions = {name: Region.of(shape, coverage.floor) for name, shape in shapes.items()}
            outing.clean(self.driver, regions, self._seed)
        self._command = None
        return outing

    def _drive(self, outing: Outing, coverage: Coverage, frames: Records) -> Command | None:
        if self._was_held and outing.leg:
            outing.leg.resume(was_moved=False)
        self._was_held = False
        driven_steps = 0 if self._command is None else frames.shape[1]
        self._held_steps += driven_steps
        outing.watch(frames, self._readings, driven_steps)
        command = self._decide(outing, frames, hold=coverage.task.config.policy.hold)
        if outing.ending and self._has_work:
            self._has_work, self._is_homeward, self.needs_new_floor = False, True, True
        if outing.failure:
            self._pause(outing.failure)
        elif outing.is_over:
            self._asked = Asked.TO_STOP
        elif command is not None:
            self._command = command
            return command
        return self._stand()

    def _decide(self, outing: Outing, frames: Records, hold: int) -> Command | None:
        if not (leg := outing.leg):
            return None
        has_met_something = self._command is not None and self._command.speed > 0 and leg.must_stop(frames)
        if not (self._command is None or has_met_something or self._held_steps >= hold):
            return self._command
        self._held_steps = 0
        command = leg.command(frames, self._readings)
        return command and command._replace(speed=outing.teammates.safe_speed(command.speed, frames[0, -1]))
