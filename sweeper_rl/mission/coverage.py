"""One robot's record of a job: its map, what it has swept, and the floor that it has found it can reach."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import as_record
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Array, Floats, Record, Records
from sweeper_rl.maps.floor import CELL, Floor
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.reach import FloorSurveyor
from sweeper_rl.maps.site import Site
from sweeper_rl.task.grid import stamp_steps
from sweeper_rl.task.task import Task

ONE_ROBOT = np.ones(1, bool)
NO_LIMIT = np.iinfo(np.int64).max
SURVEY_STEPS = 20  # at least, between two surveys of the floor
SURVEY_CELLS = 50_000  # surveyed per step at most, so that a large map costs no more time than a small one
REMEMBERED = 300  # updates that a follower can paint again on top of the owner's report
REPORT_LASTS = 10.0  # s; a follower whose owner is silent for longer carries on by itself


class Tally(NamedTuple):
    swept: int  # cells
    floor: int
    finished: bool

    @property
    def share(self) -> float:
        return self.swept / max(self.floor, 1)

    @property
    def area_left(self) -> float:
        return (self.floor - self.swept) * CELL**2


class Report(NamedTuple):
    """All that the owner of the coverage knows, up to a moment."""

    until: float  # the stamp of its last step
    floor: Floor
    untouched: Array
    tally: Tally


class Coverage:
    """It owns its figures, unless it is given another's to `follow`. Then it paints only the steps since those."""

    def __init__(self, config: Config, site: Site, frame: Record) -> None:
        self.mapped = site
        self.map = LayeredMap(site.scene)
        self.task = Task(config, [site], 1)
        self.task.reset(0, 0, frame)
        self.task.jobs["max_steps"] = NO_LIMIT  # the job keeps the time, as standing must not use it up
        # The tiles' bits, set for every cell that the roller has not passed: it may yet turn out to be floor.
        self.untouched: Array = np.full(site.floor.bits.shape, ~np.uint64(0))
        self._robot = as_record(config.robot)
        self._now = float(frame["t"])

        self._surveyor = FloorSurveyor(self.map, config.robot, site.floor)
        self._survey_every = max(SURVEY_STEPS, self.map.walls.free.size // SURVEY_CELLS)
        self._survey_at = 0  # in steps
        self._routed_by = self.map.findings_revision
        self._recent: deque[Records] = deque(maxlen=REMEMBERED)
        self._owners: Report | None = None

    @property
    def floor(self) -> Floor:
        return self.task.sites[0].floor

    @property
    def tally(self) -> Tally:
        if self._owners:
            return self._owners.tally
        job = self.task.jobs[0]
        return Tally(int(job["swept"]), int(job["floor"]), bool(job["finished"]))

    def update(self, frames: Records, scan: PlacedScan | None) -> None:
        """Count [1, step] frames. A `scan` must have been matched to the map, as the walls are measured by it."""
        first, last = frames[0, 0], frames[0, -1]
        self._now = float(last["t"])
        if self._owners and not math.isclose(self._now, self._owners.until, rel_tol=0, abs_tol=REPORT_LASTS):
            self._owners = None
        if scan:
            self.map.walls.see(*scan)
            self.map.take_back_unseen(scan)
        self._surveyor.drove((first["from_x"], first["from_y"]), (last["x"], last["y"]))
        self._survey_if_due()
        if self._routed_by != self.map.findings_revision:
            self._close_ways()
        self.task.update(frames, ONE_ROBOT)
        self._paint(frames[0])
        self._recent.append(frames[0].copy())

    def restore(self, untouched: Array, wall_offsets: Floats | None = None) -> None:
        """Carry on from a saved job."""
        self.untouched &= untouched
        self.task.recount(self.untouched)
        if wall_offsets is not None:
            self.map.walls.restore(wall_offsets)

    def forget_failures(self) -> None:
        """Take back every finding, and try the floor that was given up again."""
        if self.map.findings_revision or self.task.abandoned:
            self.map.take_back_findings()
            self.task.abandoned.clear()
            self._close_ways()
            self.task.recount(self.untouched)

    def report(self) -> Report:
        return Report(self._now, self.floor, self.untouched, self.tally)

    def follow(self, report: Report) -> None:
        self._owners = report
        self.untouched = report.untouched.copy()
        for frames in self._recent:
            if frames["t"][-1] > report.until:
                self._paint(frames)
        self._use_floor(report.floor)
        self.task.jobs["finished"] = report.tally.finished

    def _survey_if_due(self) -> None:
        if self._owners or self.tally.finished:  # a finished job's figure must not sink while the robot is parked
            return
        steps = int(self.task.jobs["steps"][0])
        if steps >= self._survey_at and self._surveyor.revise():
            self._survey_at = steps + self._survey_every
            self._use_floor(self._surveyor.floor)

    def _use_floor(self, floor: Floor) -> None:
        if floor is not self.floor:
            self.task.use_floor(floor)
            self._close_ways()
        self.task.recount(self.untouched)

    def _close_ways(self) -> None:
        self._routed_by = self.map.findings_revision
        self.task.close_tiles(self.map.closed_tiles(self.floor, self.task.config.robot.radius))

    def _paint(self, frames: Records) -> None:
        stamp_steps(self.untouched.reshape(-1), self.untouched.shape[1], *self.floor.origin, self._robot, frames)
