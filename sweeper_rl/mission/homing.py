"""The return to the dock: through the home by the planner, to the staging pose, and onto the contacts."""

import math
from enum import Enum, auto

import numpy as np

from sweeper_rl.core.frames import STEP, pose_of
from sweeper_rl.core.geometry import compose
from sweeper_rl.core.types import Record, Records
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import CELL, SIDE
from sweeper_rl.maps.places import Dock
from sweeper_rl.maps.places_fit import SHORTEST_APPROACH, staging_pose
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.docking import Approach, BasesApproach, Result, Undocking, is_docked, is_lane_blocked
from sweeper_rl.mission.findings import out_of_reach
from sweeper_rl.mission.focus import Focus
from sweeper_rl.mission.growing import GrowingCoverage
from sweeper_rl.mission.legs import Leg
from sweeper_rl.mission.local_ways import LocalWays
from sweeper_rl.mission.manoeuvres import Follow
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.mission.status import Readings, State, Status
from sweeper_rl.mission.team.dock_queue import DockQueue
from sweeper_rl.mission.trail import Place
from sweeper_rl.mission.ways import distances_from
from sweeper_rl.safety.gate import STOP, Command, GateState
from sweeper_rl.safety.handover import Handover

AIMS = 0.0, 0.025, -0.025, 0.045, -0.045  # m to the left of the dock's pose, one for each try
ARRIVED = 0.3  # m from a goal; the body's width keeps a place behind a wall further off than this
LINE_UP_REACH = 1.0  # m
STANDING = 0.05  # m/s
STAND_OFF = 0.5  # m from a blockage, so that whoever clears it has room
FIRST_WAIT, LONGEST_WAIT = 10.0, 300.0  # s until the ways that were given up are tried again
LANE_WAIT = 1.5  # s for which the lane must have been clear
SPARE_SECONDS = 300.0  # of driving, beyond the allowance for the way's length
WAY_IS_SHUT = "the way to the dock to clear"
ZONE_IN_THE_WAY = "a way to the dock: a keep-out zone cuts it off; change the zone, or carry the robot there"
LANE_IS_SHUT = "the dock to be cleared: something stands in front of it"


class Stage(Enum):
    TRAVELLING = auto()  # to the staging pose
    NEARING = auto()  # as near to it as a blockage allows
    WAITING = auto()  # for that to go
    LINING_UP = auto()  # the last decimetres to the staging pose
    APPROACHING = auto()
    BACKING_OFF = auto()  # after a miss


class WayHome:
    """How far the dock is, by the map."""

    def __init__(self, coverage: Coverage, dock: Dock) -> None:
        self.dock = dock
        self.queue = DockQueue(dock, coverage.surroundings.teammates)
        self.carry_on(coverage)

    def carry_on(self, coverage: Coverage) -> None:
        self._coverage, self._tiles = coverage, coverage.map.cells.coarser(SIDE)
        self._measured_on: Site | None = None
        self.measure()

    def measure(self) -> None:
        """Again, if the map has grown."""
        site, dock = self._coverage.mapped, self.dock
        if site is self._measured_on:
            return
        self._measured_on = site
        try:
            self.staging = Place(*staging_pose(dock, site.scene, site.zones, self._coverage.task.config.robot)[:2])
        except UserError:
            if not isinstance(self._coverage, GrowingCoverage):
                raise
            self.staging = Place(*compose(dock.pose, (-SHORTEST_APPROACH, 0.0, 0.0))[:2])  # its lane may be unseen yet
        tile = site.floor.anchor[self._tiles.holding(np.array(self.staging))]
        nearest = site.floor.nodes.reshape(-1, 2)[tile]
        self.is_cut_off = bool(site.zones) and math.dist(nearest, self.staging) > ARRIVED
        self.metres = distances_from(site.floor, int(tile))  # [row, column] over tiles

    def metres_from(self, place: tuple[float, float]) -> float:
        """Off the mapped floor, it is taken from the nearest place on it."""
        metres = float(self.metres[self._tiles.holding(np.array(place))])
        if not math.isfinite(metres) and self._coverage.mapped is not self._measured_on:
            self.measure()
            return self.metres_from(place)
        return metres if math.isfinite(metres) else math.dist(place, self.staging)


class Homing(Leg):
    """It is over once the robot is docked. With a `failure`, it needs a person."""

    def __init__(self, coverage: Coverage, way: WayHome, why: str, may_park: bool = False) -> None:
        """With `may_park`, it is also over near a dock that a teammate has taken for good."""
        self._coverage, self._way, self._why = coverage, way, why
        self._config = coverage.task.config
        self._pilot = Pilot(coverage, PlannerDriver())
        self._may_park = may_park
        self._queues_behind = ""  # a teammate
        self.failure = ""
        self._begin()

    @property
    def holds_the_dock(self) -> bool:
        """A robot that is right at it would be in any other's way, so it goes first."""
        is_at_it = math.dist(self._coverage.place, self._way.dock.pose[:2]) < ARRIVED
        return is_at_it or self._stage in (Stage.LINING_UP, Stage.APPROACHING, Stage.BACKING_OFF)

    @property
    def handover(self) -> Handover:
        return self._approach.handover if self._approach and not self.is_over else Handover.NONE

    @property
    def status(self) -> Status:
        if self._way.is_cut_off:
            return Status(State.PAUSED, f"waiting for {ZONE_IN_THE_WAY}")
        if self._waits_for:
            return Status(State.PAUSED, f"waiting for {self._waits_for}")
        if self._queues_behind:
            return Status(State.RETURNING, f"waiting for its turn at the dock, after {self._queues_behind}")
        return Status(State.RETURNING, f"returning to the dock{self._why}")

    def carry_on(self, coverage: Coverage) -> None:
        """On the same job's next coverage."""
        self._coverage, self._pilot = coverage, self._pilot.carried_on(coverage)
        if self._stage not in (Stage.APPROACHING, Stage.BACKING_OFF):
            self._travel()

    def resume(self, was_moved: bool) -> None:
        if self.failure:
            self.failure = ""
            self._begin()
        elif self._stage is Stage.TRAVELLING and not was_moved:
            self._pilot.resume()
        else:  # an approach that was broken off begins anew
            self._travel()

    def watch(self, frames: Records, readings: Readings, driven_steps: int) -> None:
        self._steps += driven_steps
        if self._stage not in (Stage.APPROACHING, Stage.BACKING_OFF):
            is_still = abs(frames["speed"][0, -1]) < STANDING
            self.is_over = is_still and is_docked(self._way.dock, pose_of(frames[0, -1]), readings.is_charging)
        self.is_over |= bool(self._may_park and self._queues_behind and self._way.queue.is_taken_for_good)
        if self._steps > self._limit:
            self.failure = "the robot found no way to the dock; clear the way, and send it there again"

    def must_stop(self, frames: Records) -> bool:
        if self._stage in (Stage.TRAVELLING, Stage.NEARING):
            return self._pilot.must_stop(frames)
        return bool(frames["bumper"][0, -1] or frames["cliff"][0, -1])

    def command(self, frames: Records, readings: Readings) -> Command | None:
        frame = frames[0, -1]
        if self._way.is_cut_off:
            return None
        if readings.gate.state is GateState.TURNING_ONLY and self._stage is not Stage.WAITING:
            return self._pilot.look_around()
        if self._must_queue():
            return self._pilot.stand_by(frames)
        match self._stage:
            case Stage.TRAVELLING | Stage.NEARING:
                return self._drive_to_the_goal(frames)
            case Stage.WAITING:
                self._wait(frame)
                return None
            case Stage.LINING_UP:
                return self._line_up(frame)
            case Stage.APPROACHING:
                return self._dock(frame, readings)
            case Stage.BACKING_OFF:
                return self._back_off(frames, readings)

    def _must_queue(self) -> bool:
        queue = self._way.queue
        is_near = self._queues_behind or self._way.metres_from(self._coverage.place) < queue.waiting_distance
        self._queues_behind = queue.whose_turn() if is_near and not self.holds_the_dock else ""
        return bool(self._queues_behind)

    def _begin(self) -> None:
        metres = self._way.metres_from(self._coverage.place)
        seconds = self._config.task.time_allowance * metres / self._config.robot.max_speed + SPARE_SECONDS
        self._steps, self._limit = 0, math.ceil(seconds / STEP)
        self._misses = 0
        self._wait_seconds = FIRST_WAIT
        self._travel()

    def _travel(self) -> None:
        self._coverage.forget_failures()
        self._head_for(self._way.staging, Stage.TRAVELLING)

    def _head_for(self, goal: Place, stage: Stage) -> None:
        self._stage, self._goal, self._waits_for = stage, goal, ""
        self._line: Follow | None = None
        self._approach: Approach | BasesApproach | None = None
        self._backing_off: Undocking | None = None
        self._waiting_until = -math.inf
        self._coverage.focus_on(Focus.goal(*goal, self._coverage.floor))
        self._pilot.start_afresh()

    def _drive_to_the_goal(self, frames: Records) -> Command | None:
        frame = frames[0, -1]
        has_arrived = math.dist(Place.of(frame), self._goal) < ARRIVED
        if has_arrived and self._stage is Stage.TRAVELLING:
            self._stage = Stage.LINING_UP
            return STOP
        if not has_arrived and self._pilot.has_work(frame, self._steps):
            command = self._pilot.command(frames)
            if not (self._pilot.is_waiting and self._coverage.tally.put_off):
                return command
        if self._stage is Stage.TRAVELLING and (nearest := self._place_to_wait()):
            self._head_for(nearest, Stage.NEARING)
        else:
            self._begin_to_wait(frame)
        return STOP

    def _place_to_wait(self) -> Place | None:
        """From there the lidar will see the blockage go. None if the robot is near enough."""
        floor = self._coverage.floor
        is_roomy = floor.room >= min(floor.room.max(), self._config.robot.radius + 4 * CELL)
        metres = np.where(is_roomy & ~out_of_reach(self._coverage), self._way.metres, np.inf)
        if self._way.metres_from(self._coverage.place) <= metres.min() + 2 * STAND_OFF:
            return None
        places = floor.nodes[np.abs(metres - metres.min() - STAND_OFF) < STAND_OFF / 2]
        if not len(places):
            return None
        return Place(*places[np.hypot(*(places - self._coverage.place).T).argmin()].tolist())

    def _begin_to_wait(self, frame: Record) -> None:
        is_near = self._way.metres_from(Place.of(frame)) < LINE_UP_REACH + 2 * STAND_OFF
        self._head_for(self._way.staging, Stage.WAITING)
        self._waits_for = LANE_IS_SHUT if is_near else WAY_IS_SHUT
        self._waiting_until = float(frame["t"]) + self._wait_seconds
        self._looks_from = float(frame["t"]) + FIRST_WAIT / 2

    def _wait(self, frame: Record) -> None:
        if frame["t"] >= self._waiting_until:
            self._wait_seconds = min(2 * self._wait_seconds, LONGEST_WAIT)
            self._waiting_until = float(frame["t"]) + self._wait_seconds
            self._coverage.forget_failures()
        elif frame["t"] >= self._looks_from and self._pilot.has_target and self._is_staging_free():
            self._travel()

    def _is_staging_free(self) -> bool:
        room = self._coverage.map.obstacles.clearance_at(np.array(self._way.staging))
        return bool(room >= self._config.robot.radius - CELL)

    def _line_up(self, frame: Record) -> Command:
        staging, robot = self._way.staging, self._config.robot
        if self._line is None:
            if abs(frame["speed"]) > STANDING:
                return STOP
            ways = LocalWays(self._coverage.map, pose_of(frame), robot.radius, reach=LINE_UP_REACH)
            misses = ways.distances_to(staging)
            if not np.isfinite(ways.costs[misses < 4 * CELL]).any():
                self._begin_to_wait(frame)
                return STOP
            way = ways.to_the_best(np.where(misses < 4 * CELL, 100 * misses, np.inf))
            self._line = Follow(way, frame, robot)
        command = None if frame["bumper"] or frame["cliff"] else self._line.command(frame)
        if command:
            no_overshoot = math.dist(Place.of(frame), staging) / (2 * self._config.policy.hold * STEP + robot.delay)
            return Command(min(command.speed, max(no_overshoot, STANDING)), command.turn)
        if math.dist(Place.of(frame), staging) < ARRIVED / 2 and not (frame["bumper"] or frame["cliff"]):
            self._stage, self._line = Stage.APPROACHING, None
        else:
            self._miss(frame)
        return STOP

    def _dock(self, frame: Record, readings: Readings) -> Command | None:
        dock, is_ours = self._way.dock, not isinstance(self._approach, BasesApproach)
        if is_ours and is_lane_blocked(dock, frame, self._config.robot.radius):
            self._waiting_until = float(frame["t"]) + LANE_WAIT
        self._waits_for = LANE_IS_SHUT if frame["t"] < self._waiting_until else ""
        if self._waits_for:
            self._approach = None
            return None
        if self._approach is None and self._config.base.docking == "plain":
            self._approach = Approach(dock, AIMS[self._misses], self._config)
        elif self._approach is None:
            self._approach = BasesApproach(dock, frame)
        command = self._approach.command(frame, readings)
        if self._approach.result is Result.DOCKED:
            self.is_over = True
        elif self._approach.result is Result.MISSED:
            self._miss(frame)
        return command

    def _miss(self, frame: Record) -> None:
        self._misses += 1
        self._stage, self._approach = Stage.BACKING_OFF, None
        self._backing_off = Undocking(self._way.dock, self._config, frame, wakes_the_base=False)
        if self._misses >= len(AIMS):
            self.failure = (
                f"the robot missed the dock {self._misses} times; see that the dock has power, that nothing lies "
                "in front of it, and that it stands where the places file says"
            )

    def _back_off(self, frames: Records, readings: Readings) -> Command:
        assert self._backing_off
        self._backing_off.watch(frames, readings, 0)
        if not self._backing_off.is_over:
            return self._backing_off.command(frames, readings)
        self._head_for(self._way.staging, Stage.LINING_UP)
        return STOP
