"""The work of a job: the whole home at once, or chosen rooms one after the other."""

import math
from collections import deque
from collections.abc import Mapping

import numpy as np

from sweeper_rl.core.frames import STEP, pose_of
from sweeper_rl.core.geometry import advance
from sweeper_rl.core.types import Record, Records
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.maps.floor import CELL, SIDE, cell_mask
from sweeper_rl.maps.regions import Region, joined_bits
from sweeper_rl.maps.window import Window
from sweeper_rl.mission.coverage import Coverage, Tally
from sweeper_rl.mission.focus import Focus
from sweeper_rl.mission.growing import GrowingCoverage
from sweeper_rl.mission.leftovers import Leftover, list_leftovers
from sweeper_rl.mission.legs import Leg
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.mission.status import Ending, Readings, State, Status
from sweeper_rl.mission.ways import distances_from
from sweeper_rl.safety.gate import Command, GateState

WAITING = "cleaning: waiting for a blockage to go"
SPARE_SECONDS = 60.0  # for each room, as a small one takes longer than its area says
MOTORS_OFF_BEYOND = 0.45  # m from the room's floor, so that they run on through a turn at its edge


class Cleaning(Leg):
    def __init__(self, coverage: Coverage, driver: Driver, rooms: Mapping[str, Region], seed: int) -> None:
        """With no `rooms`, it is the whole home. Call `take_up` next."""
        self._coverage, self._rooms = coverage, rooms
        self._config = coverage.task.config
        self._queue = deque(rooms)
        self._put_off: set[str] = set()  # rooms that were shut when their turn came
        self._chosen = Region(Window.whole(coverage.untouched), joined_bits(rooms.values(), coverage.floor))
        self._allowed: set[str] = set()  # rooms whose time has been added to the limit
        self._rooms_limit = 0  # steps
        self._shortfall: Ending | None = None  # of a room that was left unfinished
        self._set_aside: Tally | None = None  # the figures while the robot is away
        self._rooms_set_aside: dict[str, Tally] = {}
        self._is_at_work = not rooms
        self.pilot = Pilot(coverage, driver, seed)
        self.steps = 0  # driven; standing by request or for the gate does not count, and nor do trips to the dock
        self.ending: Ending | None = None
        self.leftovers: list[Leftover] = []

    @property
    def room(self) -> str | None:
        """Whose turn it is."""
        return self._queue[0] if self._queue and not self.ending else None

    @property
    def tally(self) -> Tally:
        """Of all the floor that was chosen. The owner's count still grows while the robot brakes, after the end."""
        if not self._rooms and (owners := self._coverage.owners_tally):
            return owners
        return self._set_aside or (self._coverage.tally_of(self._chosen) if self._rooms else self._coverage.tally)

    @property
    def room_tallies(self) -> dict[str, Tally]:
        """Of each room that was chosen."""
        return self._rooms_set_aside or {name: self._coverage.tally_of(room) for name, room in self._rooms.items()}

    @property
    def is_crossing(self) -> bool:
        """On its way through other rooms."""
        return not self._is_at_work

    @property
    def status(self) -> Status:
        if self.pilot.is_waiting:
            return Status(State.CLEANING, WAITING)
        if self.room is None:
            return Status(State.CLEANING, "cleaning")
        if self.is_crossing:
            return Status(State.CLEANING, f"cleaning: on the way to {self.room}")
        return Status(State.CLEANING, f"cleaning {self.room}")

    def carry_on(self, coverage: Coverage) -> None:
        """On the same job's next coverage, as a growing map brings."""
        self._coverage, self.pilot = coverage, self.pilot.carried_on(coverage)
        self._chosen = Region(Window.whole(coverage.untouched), np.zeros_like(coverage.untouched))

    def take_up(self) -> None:
        """At the start, and after a trip to the dock."""
        self._set_aside, self._rooms_set_aside = None, {}
        if self._rooms:
            self._begin_room()
        elif self._coverage.focus:
            self._coverage.focus_on(None)
        self._coverage.forget_failures()  # a door that stopped the last job may be open now
        self.pilot.start_afresh()

    def set_aside(self) -> None:
        """Before a trip to the dock."""
        self._set_aside, self._rooms_set_aside = self.tally, self.room_tallies

    def follow_teammates(self) -> None:
        """While it is set aside. They may finish the job meanwhile."""
        everywhere = Region(self._chosen.tiles, np.full_like(self._chosen.bits, ~np.uint64(0)))
        self._set_aside = self._coverage.tally_of(self._chosen if self._rooms else everywhere)
        self._rooms_set_aside = {}
        if self._set_aside.finished:
            self.end(Ending.FINISHED)

    def end(self, ending: Ending) -> None:
        self.ending, self.is_over = ending, True
        self.set_aside()
        if self._coverage.focus:
            self._coverage.focus_on(Focus(self._chosen.bits) if self._rooms else None)
        self.leftovers = list_leftovers(self._coverage)

    def watch(self, frames: Records, readings: Readings, driven_steps: int) -> None:
        self.steps += driven_steps
        ending = self._find_ending(frames)
        if self.room is not None:
            self._move_on_if_due(self.room, ending)
            self._is_at_work = self.room is not None and self._is_by_the_room(frames[0, -1])
        elif ending:
            self.end(ending)

    def command(self, frames: Records, readings: Readings) -> Command:
        if readings.gate.state is GateState.TURNING_ONLY:
            return self.pilot.look_around()
        return self.pilot.command(frames)

    def must_stop(self, frames: Records) -> bool:
        return self.pilot.must_stop(frames)

    def resume(self, was_moved: bool) -> None:
        if was_moved:  # it did not come along its trail, and its plans are for another place
            self._coverage.task.reroute(0)
            self.pilot.start_afresh()
        else:
            self.pilot.resume()

    def _find_ending(self, frames: Records) -> Ending | None:
        """Of the floor in focus."""
        ending = self._find_ending_on_the_known_floor(frames)
        if not isinstance(coverage := self._coverage, GrowingCoverage):
            return ending
        if coverage.is_too_large:
            return Ending.MAP_TOO_LARGE
        if coverage.has_reached_its_area and not ending:
            return Ending.AREA_LIMIT
        if ending is Ending.NOTHING_REACHABLE and coverage.is_waiting_for_a_last_map:
            return None
        is_done = ending in (Ending.FINISHED, Ending.NOTHING_REACHABLE)
        return Ending.DISTANCE_LIMIT if is_done and coverage.reaches_the_fence else ending

    def _find_ending_on_the_known_floor(self, frames: Records) -> Ending | None:
        if self._coverage.tally.finished:
            return Ending.FINISHED
        if self.steps >= (self._rooms_limit if self._rooms else self._coverage.mapped.max_steps):
            return Ending.NOTHING_REACHABLE if self._coverage.is_done_for_now else Ending.OUT_OF_TIME
        if self._coverage.share and not self.pilot.has_target:  # it helps the others until the floor is split anew
            self._coverage.use_share(None)
        return None if self.pilot.has_work(frames[0, -1], self.steps) else Ending.NOTHING_REACHABLE

    def _move_on_if_due(self, room: str, ending: Ending | None) -> None:
        is_shut = self.pilot.is_waiting and self._coverage.tally.put_off > 0
        if ending:
            self._queue.popleft()
            self._shortfall = self._shortfall if ending is Ending.FINISHED else ending
        elif is_shut and room not in self._put_off and len(self._queue) > 1:  # the others need not wait for its door
            self._put_off.add(room)
            self._queue.rotate(-1)
        else:
            return
        if self._queue:
            self.take_up()
        else:
            self.end(self._shortfall or Ending.FINISHED)

    def _begin_room(self) -> None:
        """Time that a room leaves over goes to the next."""
        coverage, room = self._coverage, self._queue[0]
        region, robot = self._rooms[room], self._config.robot
        coverage.focus_on(Focus(joined_bits([region], coverage.floor)))
        self._is_at_work = False
        distances = distances_from(coverage.floor, coverage.tile)[region.tiles][region.bits != 0]
        lane_metres = distances[np.isfinite(distances)].max(initial=0)
        if room not in self._allowed:
            self._allowed.add(room)
            lane_metres += region.count(coverage.mapped.floor.bits) * CELL**2 / robot.brush_width
        seconds = self._config.task.time_allowance * lane_metres / robot.max_speed + SPARE_SECONDS
        self._rooms_limit = max(self._rooms_limit, self.steps) + math.ceil(seconds / STEP)

    def _is_by_the_room(self, frame: Record) -> bool:
        """Whether the roller can reach the room's floor before the next decision."""
        coverage, robot = self._coverage, self._config.robot
        assert coverage.focus
        roller = math.hypot(robot.brush_width / 2, abs(robot.brush_offset) + robot.brush_depth / 2)
        reach = max(MOTORS_OFF_BEYOND, roller) if self._is_at_work else roller
        x, y, _ = advance(pose_of(frame), float(frame["speed"]) * self._config.policy.hold * STEP, 0.0)
        tiles = coverage.map.cells.around(x, y, reach).coarser(SIDE)
        floor = cell_mask(coverage.focus.bits[tiles] & coverage.floor.bits[tiles])
        return bool((coverage.map.cells.distances(tiles.finer(SIDE), x, y)[floor] < reach).any())
