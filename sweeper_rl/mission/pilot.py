"""Drives one job to its end: a driver chooses, recovery steps in when it gets nowhere, and the brake has the last word.

Evaluation and the policy node both run this, so what is measured is what runs on the robot.
"""

import math

import numpy as np

from sweeper_rl.core.drive import speed_limit
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats, Record, Records
from sweeper_rl.drivers.catalogue import Driver
from sweeper_rl.drivers.guided import Guide, Lookahead
from sweeper_rl.drivers.planner import Planner
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.measured_walls import MeasuredWalls
from sweeper_rl.mission.retreat import is_pinched, toward
from sweeper_rl.safety.brake import Commander
from sweeper_rl.task.route import NO_TARGET
from sweeper_rl.task.task import Task

PROGRESS = 0.002  # m² of new floor that count as getting somewhere
STANDING = 0.12  # m; a robot that stays this near one spot is wedged or dithering
SQUEEZE_LASTS = 0.6  # m
HAND_BACK = 0.04  # m² of new floor after which the network drives again


class Pilot:
    """For the one robot of a task. Make a new one for each job."""

    def __init__(self, task: Task, driver: Driver, seed: int = 0, walls: MeasuredWalls | None = None) -> None:
        self._walls = walls
        self._task, self.driver, self._random = task, driver, np.random.default_rng(seed)
        self._rules = task.config.recovery
        # The planner keeps its own gap from the map's walls.
        self._for_planner = Commander(task.config)
        self._for_network = Commander(task.config, task.config.policy.corner_margin)
        self._planner: Planner | None = None
        self._lookahead: Lookahead | None = None
        self._half_turn = math.pi / task.config.robot.max_turn
        self._progress = (0.0, 0.0)
        self._spots: list[tuple[float, float]] = []  # the last few, STANDING apart
        self._way_back: list[tuple[float, float]] = []  # those still to pass in a retreat, the next one last
        self._retreated = False  # since the last progress
        self._rescued_at: tuple[float, float] | None = None  # the progress when recovery took over
        self._squeezed_at: tuple[float, float] | None = None  # where the planner was last let nearer to walls
        self._deadline = self._longest_route = self._standing_until = 0.0
        self._now = float(task.jobs["steps"][0]) * STEP
        self.assisted_steps = self.braked_steps = 0
        self._renew()

    def ending(self) -> str | None:
        """Why the job is over, or None while it is not."""
        job = self._task.jobs[0]
        if job["finished"]:
            return "finished"
        if job["timed_out"]:
            return "out of time"
        return "nothing reachable left" if self._task.routes["target"][0] == NO_TARGET else None

    @property
    def area_left(self) -> float:
        job = self._task.jobs[0]
        return float(job["floor"] - job["swept"]) * CELL**2

    @property
    def assisted(self) -> bool:
        return self.driver == "planner" or self._rescued_at is not None

    def command(self, frames: Records) -> Floats:
        """[1, (m/s, rad/s)] to hold next, given the [1, step] frames that the task has just judged."""
        frames = self._task.foreseen(frames)
        frame, hold, robot = frames[0, -1], self._task.config.policy.hold, self._task.config.robot
        if self._rules.enabled and self.driver != "random":
            self._watch(frame)
        action = self._action(frame)
        commander = self._for_planner if self.assisted else self._for_network
        command = self._task.asked[:] = commander(action[None], frames)
        self.assisted_steps += hold * self.assisted
        wanted = min((action[0] + 1) / 2 * robot.max_speed, float(speed_limit(robot, command[0, 1])))
        self.braked_steps += hold * bool(command[0, 0] < 0.99 * wanted)
        return command

    def _action(self, frame: Record) -> Floats:
        while self._way_back:
            if (action := toward(self._way_back[-1], frame, self._task.config.robot)) is not None:
                return action
            self._way_back.pop()
            self._renew()
        if self.assisted:
            return self.planner().act(frame)
        if isinstance(self.driver, Guide):
            self._lookahead = self._lookahead or Lookahead(self._task, self.driver, self._random, self._walls)
            return self._lookahead.act(frame)
        if isinstance(self.driver, Network):
            return self.driver.act(self._task.observations[0])
        return self._random.uniform(-1, 1, 2)

    def planner(self) -> Planner:
        """Built when first needed, which takes a moment on a large map."""
        if self._planner is None:
            self._planner = Planner(self._task, self._walls)
        return self._planner

    def _renew(self) -> None:
        self._deadline, self._longest_route = self._now + self._patience(), 0.0
        self._standing_until = self._now + self._patience()

    def _patience(self) -> float:
        return self._half_turn * (1 + self.assisted) + self._rules.patience

    def _watch(self, frame: Record) -> None:
        x, y = float(frame["x"]), float(frame["y"])
        job, route = self._task.jobs[0], self._task.routes[0]
        self._now, done = float(job["steps"]) * STEP, (float(job["swept"]) * CELL**2, float(job["removed"]))
        if self._rescued_at and (done[0] > self._rescued_at[0] + HAND_BACK or done[1] > self._rescued_at[1]):
            self._rescued_at, self._way_back = None, []
        enough = PROGRESS + (0.0 if self.assisted else self._rules.dawdling * float(route["worth"]))
        if done[0] > self._progress[0] + enough or done[1] > self._progress[1]:
            self._progress, self._retreated = done, self._retreated and bool(self._way_back)
            self._renew()
        if self._squeezed_at and math.dist((x, y), self._squeezed_at) > SQUEEZE_LASTS:
            self._squeezed_at, self.planner().squeezing = None, False
        if not self._spots or math.dist((x, y), self._spots[-1]) > STANDING:
            self._spots, self._standing_until = [*self._spots[-2:], (x, y)], self._now + self._patience()
        self._longest_route = max(self._longest_route, float(route["length"]))
        travel = 2 * self._longest_route / self._task.config.robot.max_speed
        wedged = self._now > self._standing_until
        if wedged or self._now > self._deadline + travel:
            explained = self.planner().map_obstacles(frame)
            retreat = wedged and not self._retreated and is_pinched(frame, self._task.config.robot)
            self._way_back, self._retreated = self._spots[:-1] * retreat, self._retreated or retreat
            if not self.assisted:
                self._rescued_at = done
            elif not (explained or retreat):
                if self._walls and self._walls.revision and not self._squeezed_at:
                    self._squeezed_at, self.planner().squeezing = (x, y), True
                else:
                    self._give_up(wedged)
            self.planner().restart()
            self._renew()

    def _give_up(self, wedged: bool) -> None:
        """Even the planner gets nowhere: either the way is shut, or the work at its end cannot be swept."""
        route = self._task.routes[0]
        if wedged and route["at"] + 4 < route["count"]:
            self._task.shut(0, route["tiles"][route["at"] + 2 : route["at"] + 4])
        elif route["target"] != NO_TARGET:
            self._task.abandon(0, int(route["target"]))
