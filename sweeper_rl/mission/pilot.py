"""Chooses each command of a job. The driver proposes, recovery steps in when it gets nowhere, and the brake checks."""

import math

import numpy as np

from sweeper_rl.core.drive import speed_limit
from sweeper_rl.core.types import Floats, Record, Records
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.protocol import Driver, Situation
from sweeper_rl.maps.floor import CELL
from sweeper_rl.mission.blockages import Patience
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.recovery import Recovery
from sweeper_rl.mission.team.teammates import Intent
from sweeper_rl.mission.team.turns import LAST
from sweeper_rl.safety.brake import Commander, policy_commander
from sweeper_rl.safety.gate import STOP, Command

FLOOR_FOLLOWS = 20  # steps; the monitor's news that a blockage has gone may come before its new floor


class Pilot:
    """Make a new one for each job."""

    def __init__(self, coverage: Coverage, driver: Driver, seed: int = 0) -> None:
        self._coverage, self._task = coverage, coverage.task
        self._config = coverage.task.config
        self._situation = Situation(coverage.task, coverage.map, np.random.default_rng(seed))
        self._planners_brake = Commander(self._config)  # it plans its own gap
        self._drivers_brake = policy_commander(self._config, self._config.policy.corner_margin)
        self._planner: PlannerDriver | None = None
        self.assisted_steps = self.braked_steps = 0
        self._begin_recovery()
        self.use(driver)

    def use(self, driver: Driver) -> None:
        self._driver = driver
        driver.begin(self._situation)
        if isinstance(driver, PlannerDriver):
            self._planner = driver
        self._serve_driver()

    def carried_on(self, coverage: Coverage) -> "Pilot":
        """For the same job on another coverage."""
        pilot = Pilot(coverage, self._driver, int(self._situation.random.integers(2**31)))
        pilot.assisted_steps, pilot.braked_steps = self.assisted_steps, self.braked_steps
        return pilot

    def start_afresh(self) -> None:
        """In another room or another place. What was tried so far says nothing there."""
        self._begin_recovery()
        self._serve_driver()
        self._forget_plans()

    def resume(self) -> None:
        """After the robot was held."""
        self._recovery.manoeuvre = None  # someone may have driven the robot elsewhere
        self._recovery.begin_afresh()

    @property
    def planner_drives(self) -> bool:
        return self._recovery.planner_drives

    @property
    def has_target(self) -> bool:
        return self._recovery.has_target

    def has_work(self, frame: Record, steps: int) -> bool:
        """Now, or once a blockage has gone that is still worth waiting for. `steps` were driven in this job."""
        self._recovery.steps = steps
        can_sweep = self._recovery.find_work(frame)
        tally = self._coverage.tally
        put_off = tally.put_off * CELL**2
        if put_off:
            self._blocked_at: float = steps
        if put_off and (self._coverage.is_done_for_now or not can_sweep):
            has_run_out = self._patience.has_run_out(steps, put_off, tally.swept * CELL**2)
            return self._recovery.manoeuvre is not None or not has_run_out
        return can_sweep or steps - self._blocked_at < FLOOR_FOLLOWS

    def must_stop(self, frames: Records) -> bool:
        """Whether the robot has run into something that the lidar did not show."""
        return self._recovery.has_met_something(frames[0, -1])

    def command(self, frames: Records) -> Command:
        """What to hold next, given the [1, step] frames that the task has just judged."""
        frame = frames[0, -1]
        manoeuvring = self._recovery.command(frame)
        is_blocked = bool(self._coverage.tally.put_off or self._coverage.map.is_occupied)
        self.is_waiting = is_blocked and not self.has_target
        if manoeuvring:
            command = self._braked(manoeuvring, frames)
        elif self.is_waiting:
            self._recovery.wait(frame)
            command = STOP
        else:
            command = self._drivers_command(frames)
        careful = self._coverage.surroundings.speed_limit(frame)
        self._task.asked[:] = command = Command(min(command.speed, careful), command.turn)
        return command

    def stand_by(self, frames: Records) -> Command | None:
        """None, unless the robot has to make way for a teammate."""
        manoeuvring = self._recovery.command(frames[0, -1], is_standing_by=True)
        self._recovery.begin_afresh()
        teammates = self._coverage.surroundings.teammates
        teammates.intent = teammates.intent or Intent(np.array([self._coverage.place]), LAST)
        return manoeuvring and self._braked(manoeuvring, frames)

    def look_around(self) -> Command:
        """Turn on the spot, so that the gate can tell open or dark space ahead from a blind lidar."""
        self._forget_plans()  # but not the time spent, or something dark could hold the robot for ever
        command = Command(0.0, self._config.robot.max_turn)
        self._task.asked[:] = command
        return command

    def _begin_recovery(self) -> None:
        self._recovery = Recovery(self._coverage, self._forget_plans)
        self._patience = Patience(self._config)
        self._blocked_at = -math.inf  # in steps
        self.is_waiting = False  # for a blockage to go, with nothing else to do

    def _serve_driver(self) -> None:
        is_enabled = self._config.recovery.enabled and self._driver.wants_recovery
        self._recovery.serve(self._driver is self._planner, is_enabled)

    def _forget_plans(self) -> None:
        self._driver.forget_plan()
        if self._planner:
            self._planner.forget_plan()

    def _drivers_command(self, frames: Records) -> Command:
        frames = self._task.foreseen(frames)  # as they will be when a slow base obeys
        if self.planner_drives:
            frames = self._coverage.surroundings.with_zones(frames)
            action, brake = self._planners_action(frames[0, -1]), self._planners_brake
        else:
            frames = self._coverage.surroundings.with_guesses(frames)
            action, brake = self._driver.act(frames[0, -1]), self._drivers_brake
        command = Command(*brake(action[None], frames)[0].tolist())
        self._count(action, command)
        return command

    def _planners_action(self, frame: Record) -> Floats:
        if self._planner is None:
            self._planner = PlannerDriver()
            self._planner.begin(self._situation)
        self._planner.squeezing = self._recovery.is_squeezing
        return self._planner.act(frame)

    def _braked(self, manoeuvring: Command, frames: Records) -> Command:
        self.assisted_steps += self._config.policy.hold
        if manoeuvring.speed <= 0:
            return manoeuvring
        robot = self._config.robot
        action = np.array([[2 * manoeuvring.speed / robot.max_speed - 1, manoeuvring.turn / robot.max_turn]])
        frames = self._coverage.surroundings.with_zones(self._task.foreseen(frames))
        return Command(*self._planners_brake(action, frames)[0].tolist())

    def _count(self, action: Floats, command: Command) -> None:
        robot, hold = self._config.robot, self._config.policy.hold
        speed_share = (action[0] + 1) / 2
        wanted = min(speed_share * robot.max_speed, float(speed_limit(robot, np.array(command.turn))))
        if self.planner_drives:
            self.assisted_steps += hold
        if command.speed < 0.99 * wanted:
            self.braked_steps += hold
