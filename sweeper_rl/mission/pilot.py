"""Chooses each command of a job. The driver proposes, recovery steps in when it gets nowhere, and the brake checks."""

import math
from typing import cast

import numpy as np

from sweeper_rl.core.drive import speed_limit
from sweeper_rl.core.types import Floats, Record, Records
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.protocol import Driver, Situation
from sweeper_rl.maps.floor import CELL
from sweeper_rl.mission import findings
from sweeper_rl.mission.blockages import Patience, lies_on
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.giving_way import GiveWay, to_be_let_past
from sweeper_rl.mission.manoeuvres import BackOff, Follow, Manoeuvre
from sweeper_rl.mission.trail import Place, Trail
from sweeper_rl.mission.watchdog import Progress, Verdict, Watchdog
from sweeper_rl.safety.brake import Commander
from sweeper_rl.safety.gate import STOP, Command
from sweeper_rl.task.route import NO_TARGET

HAND_BACK = 0.04  # m² of new floor after which the network drives again
BACK_OUT = 0.24  # m, from a pinch
SQUEEZE_LASTS = 0.6  # m
ESCAPES = 3  # tried in a row with no new floor
OFF_A_TOUCH = 0.01  # m that the robot reverses after the bumper or the cliff sensors are clear
OBSTACLE_MARGIN = 0.005  # m; the gate would hold the robot short of a closer plan
LOOK_FOR_WAYS_EVERY = 50  # steps
GIVE_WAY_EVERY = 30  # steps
IN_THE_WAY = 0.25  # m between the body and an obstacle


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
        self._patience = Patience(self._config)
        self.assisted_steps = self.braked_steps = 0

        self._planner: PlannerDriver | None = None
        self._rescued_at: Progress | None = None  # when the planner took over from a network
        self._manoeuvre: Manoeuvre | None = None
        self._touches = len(coverage.surroundings.touches.all)
        self._look_for_ways_at = 0  # in steps
        self._give_way_at = 0  # likewise
        self._has_tried_again = False
        self._has_backed_out = False  # since the last new floor
        self._has_threaded = False  # likewise
        self._escapes = 0  # likewise
        self._squeezed_at: Place | None = None  # where the planner was let nearer to walls
        coverage.map.set_obstacle_margin(OBSTACLE_MARGIN)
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

    @property
    def has_target(self) -> bool:
        route = self._task.routes[0]
        is_outdated = route["replan_at"] == 0
        return bool(route["target"] != NO_TARGET or is_outdated)

    def has_work(self, frame: Record) -> bool:
        """Now, or once a blockage has gone that is still worth waiting for."""
        can_sweep, put_off = self._find_work(frame), self._coverage.tally.put_off * CELL**2
        if put_off and (self._coverage.is_done_for_now or not can_sweep):
            return not self._patience.has_run_out(self._steps, put_off)
        return can_sweep

    def must_stop(self, frames: Records) -> bool:
        """Whether the robot has run into something that the lidar did not show."""
        is_a_new_touch = len(self._coverage.surroundings.touches.all) > self._touches
        return bool(frames["cliff"][0, -1] or (frames["bumper"][0, -1] and is_a_new_touch))

    def command(self, frames: Records) -> Command:
        """What to hold next, given the [1, step] frames that the task has just judged."""
        frame = frames[0, -1]
        self._trail.extend(Place.of(frame))
        self._back_off_if_touched(frames)
        if self._is_watched() and not self._manoeuvre and (mover := to_be_let_past(self._coverage, Place.of(frame))):
            self._manoeuvre = GiveWay(mover, self._coverage, frame)
        if self._is_watched() and self.has_target and not self._manoeuvre:
            self._watch(frame)
            self._look_for_ways()
        command = self._manoeuvre_command(frames) or self._drivers_command(frames)
        pose = frame["x"], frame["y"], frame["yaw"]
        careful = self._coverage.surroundings.movers.speed_limit(pose, float(frame["t"]))
        self._task.asked[:] = command = Command(min(command.speed, careful), command.turn)
        return command

    def look_around(self) -> Command:
        """Turn on the spot, so that the gate can tell open or dark space ahead from a blind lidar."""
        self._forget_plans()  # but not the time spent, or something dark could hold the robot for ever
        command = Command(0.0, self._config.robot.max_turn)
        self._task.asked[:] = command
        return command

    @property
    def _steps(self) -> int:
        return int(self._task.jobs["steps"][0])

    def _is_watched(self) -> bool:
        return self._config.recovery.enabled and self._driver.wants_recovery

    # Driving.

    def _drivers_command(self, frames: Records) -> Command:
        if not self.has_target and (self._coverage.tally.put_off or self._coverage.map.is_occupied):
            return self._wait(frames[0, -1])
        frames = self._task.foreseen(frames)  # as they will be when a slow base obeys
        if self.planner_drives:
            driver, brake = cast(Driver, self._the_planner()), self._planners_brake
        else:
            driver, brake = self._driver, self._drivers_brake
            frames = self._coverage.surroundings.with_guesses(frames)
        action = driver.act(frames[0, -1])
        command = Command(*brake(action[None], frames)[0].tolist())
        self._count(action, command)
        return command

    def _manoeuvre_command(self, frames: Records) -> Command | None:
        if not (manoeuvre := self._manoeuvre):
            return None
        frame, robot = frames[0, -1], self._config.robot
        if not (command := manoeuvre.command(frame)):
            self._manoeuvre = None
            self._task.reroute(0)
            self.resume()
            if manoeuvre.fell_short and isinstance(manoeuvre, BackOff):
                self._step_aside(frame)
            return self._manoeuvre_command(frames)
        self.assisted_steps += self._config.policy.hold
        if command.speed <= 0:
            return command
        action = np.array([[2 * command.speed / robot.max_speed - 1, command.turn / robot.max_turn]])
        return Command(*self._planners_brake(action, self._task.foreseen(frames))[0].tolist())

    def _wait(self, frame: Record) -> Command:
        """For a blockage to go. It may be someone who is waiting for the robot."""
        self.resume()
        if self._steps >= self._give_way_at and self._is_by_an_obstacle(frame):
            self._give_way_at = self._steps + GIVE_WAY_EVERY
            self._step_aside(frame)
        return STOP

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

    # Recovery.

    def _find_work(self, frame: Record) -> bool:
        """Returns whether any floor can still be reached. A robot that is trapped starts to back out, to reach some."""
        if self.has_target or self._manoeuvre or self._coverage.map.is_occupied:
            return True
        if not self._is_watched():
            return False
        if self._doubt_guesses():
            return True
        if self._escapes < ESCAPES and (way := findings.way_out(self._coverage, self._trail)):
            self._escapes += 1
            self._rescued_at = self._rescued_at or Progress.of(self._task)
            self._manoeuvre = Follow(way[::-1], frame, self._config.robot)
            return True
        if not (self._has_tried_again or self._coverage.tally.put_off):
            self._has_tried_again = True
            self._coverage.forget_failures()
        return self.has_target

    def _back_off_if_touched(self, frames: Records) -> None:
        """Whatever drives, and even with recovery off: nothing else gets the robot off an edge."""
        if self.must_stop(frames) and not isinstance(self._manoeuvre, BackOff):
            self._manoeuvre = BackOff(OFF_A_TOUCH, self._trail, frames[0, -1], self._config.robot)
        self._touches = len(self._coverage.surroundings.touches.all)

    def _step_aside(self, frame: Record) -> None:
        if way := findings.roomiest_nearby(self._coverage, Place.of(frame)):
            self._manoeuvre = Follow(way, frame, self._config.robot)

    def _is_by_an_obstacle(self, frame: Record) -> bool:
        clearance = self._coverage.map.obstacles.clearance_at(np.array(Place.of(frame)))
        return bool(clearance < self._config.robot.radius + IN_THE_WAY)

    def _look_for_ways(self) -> None:
        if self._steps >= self._look_for_ways_at and not self._coverage.map.is_occupied:
            self._look_for_ways_at = self._steps + LOOK_FOR_WAYS_EVERY
            self._doubt_guesses()

    def _doubt_guesses(self) -> bool:
        """A guess at the size of something hidden must not cost a room. Returns whether one did."""
        touches = self._coverage.surroundings.touches
        if not touches.all or (way := findings.way_to_work(self._coverage)) is None:
            return False
        return touches.doubt(lies_on(self._coverage.map, way))

    def _watch(self, frame: Record) -> None:
        place = Place.of(frame)
        if self._rescued_at and Progress.of(self._task).exceeds(self._rescued_at, HAND_BACK):
            self._rescued_at = None
            self._driver.forget_plan()
        if self._squeezed_at and math.dist(place, self._squeezed_at) > SQUEEZE_LASTS:
            self._squeezed_at = None
            self._squeeze(False)

        verdict = self._watchdog.check(place, self.planner_drives)
        if verdict is Verdict.PROGRESSED:
            self._has_backed_out = self._has_threaded = False
            self._escapes = 0
        if verdict in (Verdict.WEDGED, Verdict.FRUITLESS):
            self._recover(frame, wedged=verdict is Verdict.WEDGED)

    def _recover(self, frame: Record, wedged: bool) -> None:
        """A network hands over to the planner. The planner tries backing out and squeezing, and puts the work off."""
        coverage, robot = self._coverage, self._config.robot
        pose = float(frame["x"]), float(frame["y"]), float(frame["yaw"])
        if self.planner_drives and not self._has_threaded and (way := findings.way_along_the_route(coverage, pose)):
            self._manoeuvre = Follow(way, frame, robot)
            self._has_threaded = True
        elif wedged and findings.is_pinched(frame, robot.radius) and not self._has_backed_out:
            self._manoeuvre = BackOff(BACK_OUT, self._trail, frame, robot)
            self._has_backed_out = True
        elif any(
            mover.is_within(IN_THE_WAY + robot.radius, Place.of(frame)) for mover in coverage.surroundings.movers.known
        ):
            self._step_aside(frame)

        if not self.planner_drives:
            self._rescued_at = Progress.of(self._task)
        elif not self._manoeuvre:
            if (coverage.map.walls.differ_from_map or self._is_by_an_obstacle(frame)) and not self._squeezed_at:
                self._squeezed_at = Place.of(frame)
                self._squeeze(True)
            else:
                findings.give_up(coverage, wedged)
        self.resume()

    def _squeeze(self, squeezing: bool) -> None:
        self._the_planner().squeezing = squeezing
        self._coverage.map.set_obstacle_margin(0.0 if squeezing else OBSTACLE_MARGIN)
