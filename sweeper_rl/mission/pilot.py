"""Chooses each command of a job. The driver proposes, recovery steps in when it gets nowhere, and the brake checks."""

import math

import numpy as np

from sweeper_rl.core.drive import speed_limit
from sweeper_rl.core.types import Floats, Record, Records
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.protocol import Driver, Situation
from sweeper_rl.mission import findings
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.trail import BackOut, Place, Trail
from sweeper_rl.mission.watchdog import Progress, Verdict, Watchdog
from sweeper_rl.safety.brake import Commander
from sweeper_rl.safety.gate import Command
from sweeper_rl.task.route import NO_TARGET

HAND_BACK = 0.04  # m² of new floor after which the network drives again
BACK_OUT = 0.24  # m, from a pinch
SQUEEZE_LASTS = 0.6  # m
ESCAPES = 2  # tried in a row with no new floor


class Pilot:
    """Make a new one for each job."""

    def __init__(self, coverage: Coverage, driver: Driver, seed: int = 0) -> None:
        self._coverage, self._task = coverage, coverage.task
        self._config = coverage.task.config
        self._situation = Situation(coverage.task, coverage.map, np.random.default_rng(seed))
        self._planners_brake = Commander(self._config)  # it plans its own gap
        self._drivers_brake = Commander(self._config, self._config.policy.corner_margin)
        self._watchdog = Watchdog(coverage.task)
        self._trail = Trail()
        self.assisted_steps = self.braked_steps = 0

        self._planner: PlannerDriver | None = None
        self._rescued_at: Progress | None = None  # when the planner took over from a network
        self._backing_out: BackOut | None = None
        self._has_backed_out = False  # since the last new floor
        self._escapes = 0  # likewise
        self._squeezed_at: Place | None = None  # where the planner was let nearer to walls
        self.use(driver)

    def use(self, driver: Driver) -> None:
        self._driver = driver
        driver.begin(self._situation)
        if isinstance(driver, PlannerDriver):
            self._planner = driver
        self._watchdog.renew(self.planner_drives)

    def resume(self) -> None:
        """After the robot was held. The plan is stale, and standing was not being stuck."""
        self._forget_plans()
        self._watchdog.renew(self.planner_drives)

    def _forget_plans(self) -> None:
        self._driver.forget_plan()
        if self._planner:
            self._planner.forget_plan()

    @property
    def planner_drives(self) -> bool:
        return self._driver is self._planner or self._rescued_at is not None

    def find_work(self) -> bool:
        """Returns whether any floor can still be reached. A robot that is trapped starts to back out, to reach some."""
        route = self._task.routes[0]
        is_outdated = route["replan_at"] == 0
        if route["target"] != NO_TARGET or is_outdated or self._backing_out:
            return True
        if self._escapes >= ESCAPES or not self._is_watched():
            return False
        if way := findings.way_out(self._coverage, self._trail):
            self._escapes += 1
            self._rescued_at = self._rescued_at or Progress.of(self._task)
            self._backing_out = BackOut(way, self._config.robot)
            self._watchdog.renew(self.planner_drives)
        return bool(way)

    def command(self, frames: Records) -> Command:
        """What to hold next, given the [1, step] frames that the task has just judged."""
        if frames["bumper"][0, -1]:
            findings.mark_bump(self._coverage, frames[0, -1])
        self._trail.extend(Place.of(frames[0, -1]))
        frames = self._task.foreseen(frames)  # as they will be when a slow base obeys
        if self._is_watched():
            self._watch(frames[0, -1])
        action = self._action(frames[0, -1])
        brake = self._planners_brake if self.planner_drives else self._drivers_brake
        self._task.asked[:] = brake(action[None], frames)
        command = Command(*self._task.asked[0].tolist())
        self._count(action, command)
        return command

    def look_around(self) -> Command:
        """Turn on the spot, so that the gate can tell open or dark space ahead from a blind lidar."""
        self._forget_plans()  # but not the time spent, or something dark could hold the robot for ever
        command = Command(0.0, self._config.robot.max_turn)
        self._task.asked[:] = command
        return command

    def _is_watched(self) -> bool:
        return self._config.recovery.enabled and self._driver.wants_recovery

    def _action(self, frame: Record) -> Floats:
        if self._backing_out:
            if (action := self._backing_out.act(frame)) is not None:
                return action
            self._backing_out = None
            self._task.reroute(0)
            self.resume()
        driver = self._the_planner() if self.planner_drives else self._driver
        return driver.act(frame)

    def _the_planner(self) -> PlannerDriver:
        if self._planner is None:
            self._planner = PlannerDriver()
            self._planner.begin(self._situation)
        return self._planner

    def _count(self, action: Floats, command: Command) -> None:
        robot, hold = self._config.robot, self._config.policy.hold
        speed_share = (action[0] + 1) / 2
        wanted = min(speed_share * robot.max_speed, float(speed_limit(robot, np.array(command.turn))))
        if self.planner_drives:
            self.assisted_steps += hold
        if command.speed < 0.99 * wanted:
            self.braked_steps += hold

    def _watch(self, frame: Record) -> None:
        place = Place.of(frame)
        if self._rescued_at and not self._backing_out and Progress.of(self._task).exceeds(self._rescued_at, HAND_BACK):
            self._rescued_at = None
            self._driver.forget_plan()
        if self._squeezed_at and math.dist(place, self._squeezed_at) > SQUEEZE_LASTS:
            self._squeezed_at = None
            self._the_planner().squeezing = False

        verdict = self._watchdog.check(place, self.planner_drives)
        if verdict is Verdict.PROGRESSED and not self._backing_out:
            self._has_backed_out = False
            self._escapes = 0
        is_stuck = verdict is Verdict.WEDGED or (verdict is Verdict.FRUITLESS and not self._backing_out)
        if is_stuck:
            self._recover(frame, wedged=verdict is Verdict.WEDGED)

    def _recover(self, frame: Record, wedged: bool) -> None:
        """A network hands over to the planner. The planner tries a new map, backing out, squeezing, and gives up."""
        found_obstacles = findings.mark_obstacles(self._coverage, frame)
        self._backing_out = None
        if wedged and findings.is_pinched(frame, self._config.robot.radius) and not self._has_backed_out:
            self._backing_out = BackOut(self._trail.last(BACK_OUT), self._config.robot)
            self._has_backed_out = True

        if not self.planner_drives:
            self._rescued_at = Progress.of(self._task)
        elif not (found_obstacles or self._backing_out):
            if self._coverage.map.walls.differ_from_map and not self._squeezed_at:
                self._squeezed_at = Place.of(frame)
                self._the_planner().squeezing = True
            else:
                findings.give_up(self._coverage, wedged)
        self.resume()
