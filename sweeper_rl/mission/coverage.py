"""One robot's record of a job: what it has swept, of the floor that it has found it can reach."""

from collections import deque

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import as_record
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Array, Floats, Record, Records
from sweeper_rl.maps.floor import Floor
from sweeper_rl.maps.measured_walls import MeasuredWalls
from sweeper_rl.maps.reach import FloorSurveyor
from sweeper_rl.maps.site import Site
from sweeper_rl.task.grid import stamp_steps
from sweeper_rl.task.task import Task

ONE = np.ones(1, bool)
SURVEY_STEPS = 20  # at least, between two surveys of the floor
SURVEY_CELLS = 50_000  # surveyed per step at most, so that a large map costs no more time than a small one
REMEMBERED = 300  # updates that a follower can paint again on top of the owner's word


class Coverage:
    def __init__(self, config: Config, site: Site, frame: Record) -> None:
        self.task, self.mapped = Task(config, [site], 1), site
        self.task.reset(0, 0, frame)
        self.walls = MeasuredWalls(site.scene)
        # Floor or not, since a cell may turn out to be floor after the roller has passed it.
        self.untouched: Array = np.full(site.floor.bits.shape, ~np.uint64(0))
        self._robot, self._surveyor = as_record(config.robot), FloorSurveyor(self.walls, config.robot, site.floor)
        self._survey_every = max(SURVEY_STEPS, self.walls.free.size // SURVEY_CELLS)
        self._survey_at = 0  # in steps
        self._recent: deque[Records] = deque(maxlen=REMEMBERED)
        self._follows = False

    @property
    def floor(self) -> Floor:
        return self.task.sites[0].floor

    def update(self, frames: Records, scan: PlacedScan | None) -> None:
        """Count [1, step] frames, and measure the walls by a scan that was matched to the map."""
        if scan:
            self.walls.see(*scan)
        first, last = frames[0, 0], frames[0, -1]
        self._surveyor.drove((first["from_x"], first["from_y"]), (last["x"], last["y"]))
        steps = int(self.task.jobs["steps"][0])
        if not self._follows and steps >= self._survey_at and self._surveyor.revise():
            self._survey_at = steps + self._survey_every
            self.task.refloor(self._surveyor.floor, self.untouched)
        self.task.update(frames, ONE)
        self._recent.append(frames[0].copy())
        self._paint(frames[0])

    def restore(self, untouched: Array, offsets: Floats | None = None) -> None:
        """Carry on from a saved job."""
        self.untouched &= untouched
        self.task.refloor(self.floor, self.untouched)
        if offsets is not None:
            self.walls.restore(offsets)

    def follow(self, floor: Floor, untouched: Array, until: float) -> None:
        """Take the owner's word for everything up to a time, and paint only the steps since then."""
        self._follows, self.untouched = True, untouched.copy()
        for frames in self._recent:
            if frames["t"][-1] > until:
                self._paint(frames)
        self.task.refloor(floor, self.untouched)

    def _paint(self, frames: Records) -> None:
        stamp_steps(self.untouched.reshape(-1), self.untouched.shape[1], *self.floor.origin, self._robot, frames)
