"""One robot's record of a job: its map, what it has swept, and the floor that it has found it can reach."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import as_record
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Record, Records
from sweeper_rl.maps.floor import CELL, SIDE, Floor, count_cells
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.measured_walls import MeasuredWalls
from sweeper_rl.maps.pockets import CutOff
from sweeper_rl.maps.reach import FloorSurveyor
from sweeper_rl.maps.regions import Region
from sweeper_rl.maps.site import Site
from sweeper_rl.maps.window import Window
from sweeper_rl.mission.blockages import Retries, Unproven, between_parts, forget_blockage, lies_on, part_holding
from sweeper_rl.mission.focus import Focus, is_set, with_litter_in
from sweeper_rl.mission.surroundings import Surroundings
from sweeper_rl.mission.team.share import Share
from sweeper_rl.task.grid import stamp_steps
from sweeper_rl.task.route import NO_TARGET
from sweeper_rl.task.task import Task

ONE_ROBOT = np.ones(1, bool)
NO_LIMIT = np.iinfo(np.int64).max
SURVEY_STEPS = 20  # at least, between two surveys of the floor
SURVEY_CELLS = 50_000  # surveyed per step at most, so that a large map costs no more time than a small one
CONFIRMED_AFTER = 50  # steps
REMEMBERED = 300  # updates that a follower can paint again on top of the owner's report
JUST_SWEPT = 1.5  # m around the robot, which hold all that it can sweep in one update
STANDING = 0.05  # m/s
REPORT_LASTS = 10.0  # s; a follower whose owner is silent for longer carries on by itself


class Tally(NamedTuple):
    swept: int  # cells
    floor: int  # in the parts of the home where the robot has been
    finished: bool
    unvisited: int = 0  # cells of the mapped floor that a blockage has kept it from so far
    put_off: int = 0  # unswept cells behind a blockage now, whether of `floor` or `unvisited`
    is_exploring: bool = False  # then `floor` is only what is known so far, and a share of it says little

    @property
    def share(self) -> float:
        return self.swept / max(self.floor, 1)

    @property
    def in_words(self) -> str:
        """How much is swept."""
        return f"{self.swept * CELL**2:.1f} m^2" if self.is_exploring else f"{self.share:.1%}"

    @property
    def share_within_reach(self) -> float:
        """Of all the floor but that which is put off."""
        return self.swept / max(self.floor + self.unvisited - self.put_off, 1)

    @property
    def area_left(self) -> float:
        return (self.floor + self.unvisited - self.swept) * CELL**2


class Report(NamedTuple):
    """All that the owner of the coverage knows, up to a moment."""

    until: float  # the stamp of its last step
    floor: Floor
    cut_off: Array
    untouched: Array
    tally: Tally
    retries: int
    zones: int  # their fingerprint


class Coverage:
    """It owns its figures, unless it is given another's to `follow`. Then it paints only the steps since those."""

    def __init__(self, config: Config, site: Site, frame: Record, walls: MeasuredWalls | None = None) -> None:
        self.job_mark = object()  # which a coverage shares with any that carries its job on
        self.mapped = site
        self.map = LayeredMap(site.scene, config.robot.radius, walls)
        if site.zones:
            self.map.set_zones(site.zones)
        self.focus: Focus | None = None  # None for the whole floor
        self.share: Share | None = None  # of that, in a team
        self.surroundings = Surroundings(config, self.map, self.is_unswept)
        self.task = Task(config, [site], 1)
        self.task.reset(0, 0, frame)
        self.task.jobs["max_steps"] = NO_LIMIT  # the job keeps the time, as standing must not use it up
        # The tiles' bits, set for every cell that the roller has not passed: it may yet turn out to be floor.
        self.untouched: Array = np.full(site.floor.bits.shape, ~np.uint64(0))
        self.left_by_teammates = self.untouched.copy()
        self._robot = as_record(config.robot)
        self._now = float(frame["t"])
        self.place = float(frame["x"]), float(frame["y"])

        self._surveyor = FloorSurveyor(self.map, config.robot, site.floor)
        self._survey_every = max(SURVEY_STEPS, self.map.walls.free.size // SURVEY_CELLS)
        self._survey_at = 0  # in steps
        self._is_confirming = False
        self.cut_off = self._surveyor.cut_off
        self._unvisited = self._put_off = 0
        self._retries, self._unproven = Retries(), Unproven(self.map)
        self._routed_by = self.map.ways_revision
        self._recent: deque[Records] = deque(maxlen=REMEMBERED)
        self._owners: Report | None = None
        self.is_parked = False  # then the floor stays as it is, so that the figure of a job that is over cannot sink

    @property
    def floor(self) -> Floor:
        return self.task.sites[0].floor

    @property
    def tile(self) -> int:
        """The flat index of the one from which the robot's routes start."""
        return int(self.floor.anchor[self.map.cells.coarser(SIDE).holding(np.array(self.place))])

    @property
    def tally(self) -> Tally:
        """Of the floor in focus."""
        if self._owners and not self.focus:
            return self._owners.tally
        job = self.task.jobs[0]
        floor = int(job["floor"]) - self._unvisited
        return Tally(int(job["swept"]), floor, bool(job["finished"]), self._unvisited, self._put_off)

    @property
    def owners_tally(self) -> Tally | None:
        """Whatever is in focus here. None for a coverage that follows no other."""
        return self._owners.tally if self._owners else None

    @property
    def is_done_for_now(self) -> bool:
        """Whether the goal is reached but for the floor that was put off."""
        return self.tally.put_off > 0 and self.tally.share_within_reach >= self.aim

    @property
    def wanted(self) -> Array:
        """The tiles' bits that the robot should go and sweep, where they are floor."""
        return self.focus.wanted(self.untouched) if self.focus else self.untouched

    @property
    def has_a_goal(self) -> bool:
        return self.focus is not None and self.focus.is_a_goal

    @property
    def aim(self) -> float:
        return self.task.config.task.aim

    def is_unswept(self, places: Floats) -> Bools:
        """Of each [place, xy], floor or not."""
        return is_set(self.untouched, self.map.cells, places)

    def tally_of(self, region: Region) -> Tally:
        """It is worked out anew on each call."""
        floor = region.count(self.floor.bits)
        blocked = np.where(self.cut_off == CutOff.BLOCKED, self.untouched, np.uint64(0))
        unvisited = region.count(blocked & self.mapped.floor.bits & ~self.floor.bits)
        put_off = unvisited + region.count(blocked & self.floor.bits)
        swept = floor - region.count(self.floor.bits & self.untouched)
        return Tally(swept, floor, swept >= self.aim * (floor + unvisited), unvisited, put_off)

    def focus_on(self, focus: Focus | None) -> None:
        self.focus = focus
        self.task.jobs["finished"] = self.task.jobs["known"] = 0
        self._is_confirming = False
        self._recount()
        self.task.reroute(0)

    def use_share(self, bits: Array | None) -> None:
        """Drive only to the floor on these tiles' bits. The tally is still of the whole floor in focus."""
        self.share = None if bits is None else Share(bits)
        self._recount()
        self.task.reroute(0)

    def merge(self, tiles: Ints, untouched: Array) -> None:
        """Count what teammates have swept on these tiles, given their flat indices and the bits that are left."""
        self.untouched.flat[tiles] &= untouched
        self.left_by_teammates.flat[tiles] &= untouched
        if not self.has_a_goal:
            self.task.mark_swept(tiles, untouched)
            self._count_elsewhere(np.unravel_index(tiles, self.untouched.shape))

    def update(self, frames: Records, scan: PlacedScan | None) -> None:
        """Count [1, step] frames. A `scan` must have been matched to the map, as the walls are measured by it."""
        first, last = frames[0, 0], frames[0, -1]
        self._now = float(last["t"])
        self.place = float(last["x"]), float(last["y"])
        if self._owners and not math.isclose(self._now, self._owners.until, rel_tol=0, abs_tol=REPORT_LASTS):
            self._owners = None
        if scan:
            self.surroundings.see(scan, self._now)
        self.surroundings.touches.feel(frames[0])
        self._surveyor.drove((first["from_x"], first["from_y"]), self.place)
        if self._keeps_the_floor(last):
            self._retry_if_due()
            self._survey_if_due()
            if self._unproven.visit(self.place):
                self._recount()
        if self._routed_by != self.map.ways_revision:
            self._close_ways()
        if self.focus:
            frames = self.focus.narrowed(frames, self.map.cells)
        if self.share:
            frames = with_litter_in(self.share.bits, frames, self.map.cells)
        self.task.update(self.surroundings.with_guesses(frames), ONE_ROBOT)
        self._paint(frames[0])
        if self.share:
            self._count_elsewhere(self.map.cells.coarser(SIDE).around(*self.place, JUST_SWEPT))
        self._recent.append(frames[0].copy())

    def restore(self, untouched: Array, wall_offsets: Floats | None = None) -> None:
        """Carry on from a saved job."""
        self.untouched &= untouched
        self._recount()
        if wall_offsets is not None:
            self.map.walls.restore(wall_offsets)

    def forget_failures(self) -> None:
        """Try the ways and the floor that were given up again."""
        if self.map.closed_ways or self.task.abandoned:
            self.map.open_ways()
            self.task.abandoned.clear()
            self._close_ways()
            self._recount()

    def report(self) -> Report:
        retries, zones = self._retries.count, self.mapped.zones.fingerprint
        return Report(self._now, self.floor, self.cut_off, self.untouched, self.tally, retries, zones)

    def follow(self, report: Report) -> None:
        """Each node takes up an edit of the zones in its own time, and the floor of other zones would mislead."""
        if report.zones != self.mapped.zones.fingerprint:
            return
        if self._owners and report.retries > self._owners.retries:
            self._forget_blockages()
        self._owners = report
        self.untouched = report.untouched & self.left_by_teammates
        for frames in self._recent:
            if frames["t"][-1] > report.until:
                self._paint(frames)
        if not self.has_a_goal:
            self._use_floor(report.floor, report.cut_off)
        if not self.focus:
            self.task.jobs["finished"] = report.tally.finished

    def _keeps_the_floor(self, frame: Record) -> bool:
        """An owner leaves the floor alone on a trip to a goal. Its follower has time to survey only when it stands."""
        if self._owners:
            return self.has_a_goal and abs(frame["speed"]) < STANDING
        return not (self.tally.finished or self.is_parked)

    def _retry_if_due(self) -> None:
        is_idle = self.is_done_for_now or self.task.routes["target"][0] == NO_TARGET
        if self._retries.is_due(self._now, is_blocked=self._put_off > 0, is_idle=is_idle):
            self._forget_blockages()

    def _forget_blockages(self) -> None:
        """Only those that the robot can go and look at."""
        blocked = self.cut_off == CutOff.BLOCKED
        blockage = between_parts(blocked, part_holding((self.floor.room > 0) & ~blocked, self.tile))
        self._unproven.add(blocked & (self.floor.bits == 0))
        forget_blockage(self.map, blockage, self.place)
        self.surroundings.touches.doubt(lies_on(self.map, blockage))

    def _survey_if_due(self) -> None:
        """Someone who stands for a moment looks like furniture. So a survey that would end the job is made twice."""
        steps = int(self.task.jobs["steps"][0])
        if steps < self._survey_at or not (self._surveyor.revise() or self._is_confirming):
            return
        before = self.floor, self.cut_off
        self._use_floor(self._surveyor.floor, self._surveyor.cut_off)
        job = self.task.jobs[0]
        self._is_confirming = not self._is_confirming and job["swept"] >= self.aim * job["floor"]
        self._survey_at = steps + (CONFIRMED_AFTER if self._is_confirming else self._survey_every)
        if self._is_confirming:
            self._use_floor(*before)

    def _use_floor(self, floor: Floor, cut_off: Array) -> None:
        self.cut_off = cut_off
        if floor is not self.floor:
            self.task.use_floor(floor)
            self._close_ways()
        self._recount()

    def _recount(self) -> None:
        wanted = self.wanted
        share = None if self.has_a_goal else self.share
        self.task.recount(wanted & share.bits if share else wanted, self.focus.bits if self.focus else None)
        if share:
            self.task.jobs["swept"] -= share.count_elsewhere(wanted & self.floor.bits)
        blocked = self.cut_off == CutOff.BLOCKED
        mapped, floor = self.mapped.floor.bits[blocked], self.floor.bits[blocked]
        self._unvisited = int(count_cells(mapped & ~floor & wanted[blocked]).sum())
        self._put_off = self._unvisited + int(count_cells(floor & wanted[blocked]).sum())
        self.task.jobs["floor"] += self._unvisited  # so that a shut door does not finish the job
        self._unvisited += int(count_cells((self.floor.bits & wanted)[self._unproven.tiles & ~blocked]).sum())

    def _count_elsewhere(self, tiles: Window | tuple[Ints, ...]) -> None:
        """The task's own grid holds only this robot's share."""
        if self.share and not self.has_a_goal:
            self.task.jobs["swept"] += self.share.swept_elsewhere(self.untouched, tiles)

    def _close_ways(self) -> None:
        self._routed_by = self.map.ways_revision
        self.task.close_tiles(self.map.closed_tiles(self.floor, self.task.config.robot.radius))

    def _paint(self, frames: Records) -> None:
        stamp_steps(self.untouched.reshape(-1), self.untouched.shape[1], *self.floor.origin, self._robot, frames)
