"""The coverage of a job with no map. Its floor grows with a live map, and its frontiers are work like any other."""

import math
from dataclasses import replace

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import compose
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Array, Ints, Pose, Record, Records
from sweeper_rl.estimate.partial_walls import PartialWalls
from sweeper_rl.maps.canvas import BLOCK, Canvas, Fence, canvas_for
from sweeper_rl.maps.floor import CELL, Floor, no_floor
from sweeper_rl.maps.frontiers import find_frontiers
from sweeper_rl.maps.growing_walls import GrowingWalls
from sweeper_rl.maps.layers import BEYOND_BODY
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.maps.pockets import CutOff, with_floor_behind
from sweeper_rl.maps.site import Site
from sweeper_rl.maps.zones import NO_ZONES, Zones
from sweeper_rl.mission.coverage import SURVEY_STEPS, Coverage, Tally
from sweeper_rl.mission.swept_path import ENDS, SweptPath
from sweeper_rl.task.frontiers import with_unseen_floor

SPARE_STEPS = 1200  # on top of the known floor's time, as the first room may be tiny
LAST_LOOK = 6.0  # s with no frontier before the floor counts as known; a mapper may publish only every 5 s
LEAST_MARGIN = 0.002  # above the goal, as a built map leaves out a little of the floor along the walls
MOVED_WALL = 0.5  # m of wall that must leave the map at once, for that to be a loop closure perhaps


class GrowingCoverage(Coverage):
    """Give each new map to `on`, and go on with the coverage that it returns."""

    def __init__(
        self, config: Config, live: LiveMap, frame: Record, start: Pose, zones: Zones = NO_ZONES,
        earlier: "GrowingCoverage | None" = None,
    ) -> None:  # fmt: skip
        """`start` is where the robot was put down. With `earlier`, it is the same job on another canvas."""
        config = changed(config, {"task.coverage_margin": max(config.task.coverage_margin, LEAST_MARGIN)})
        self.start, self.live = start, live
        self.is_too_large = live.is_too_large
        if self.is_too_large:  # from the first map on. The job will end at once, and needs only a place to stand
            live = live.part(live.grid.around(*start[:2], BLOCK))
        self._fence = Fence(*start[:2], config.job.distance_limit)
        self._canvas = Canvas(canvas_for(live, self._fence), self._fence)
        self._path: SweptPath = earlier._path if earlier else SweptPath()
        self._leads_on: Array | None = None  # [row, column] over tiles, by the picture; None until it is needed
        self._frontiers: Ints = np.zeros(0, int)  # the flat indices of those that can be reached and are unswept
        self._explores_until = float(frame["t"]) + LAST_LOOK
        self._is_exploring, self._unseen = True, 0  # cells that the task counts on
        blank = self._canvas.scene()
        self._walls = GrowingWalls(blank, config.robot.radius + BEYOND_BODY)
        nothing = no_floor(self._walls.origin, self._walls.cells.shape)
        site = Site(blank, nothing, earlier.mapped.max_steps if earlier else SPARE_STEPS, littered=False, zones=zones)
        super().__init__(config, site, frame, self._walls)

        self._draw(live)
        if earlier:
            self.job_mark, self.is_parked = earlier.job_mark, earlier.is_parked
            self._explores_until = earlier._explores_until
            self.task.jobs[:] = earlier.task.jobs
            for steps in self._path.steps():
                self._paint(steps)
                self._surveyor.drove_steps(*(np.column_stack([steps[x], steps[y]]) for x, y, _ in ENDS))
            self.surroundings.touches.take_over(earlier.surroundings.touches)
        self._surveyor.drove(self.place, self.place)
        self._surveyor.revise()
        self._use_floor(self._surveyor.floor, self._surveyor.cut_off)
        self.task.observe_again(0, frame)

    @property
    def tally(self) -> Tally:
        tally = super().tally
        if self._owners and not self.focus:  # the owner does not know which frontiers the robot has given up
            is_done = tally.is_exploring and not self._is_exploring and tally.share >= self.aim
            return tally._replace(finished=True, is_exploring=False) if is_done else tally
        return tally._replace(floor=tally.floor - self._unseen, is_exploring=self._unseen > 0)

    @property
    def has_reached_its_area(self) -> bool:
        return self.tally.swept * CELL**2 >= self.task.config.job.area_limit

    @property
    def has_explored_all_it_may(self) -> bool:
        return not self.tally.is_exploring or self.has_reached_its_area or self.is_too_large

    @property
    def is_waiting_for_a_last_map(self) -> bool:
        """Which may yet show more floor behind the last frontier."""
        return self._is_exploring and not len(self._frontiers)

    @property
    def reaches_the_fence(self) -> bool:
        return self._canvas.reaches_the_fence

    def on(self, live: LiveMap, frame: Record) -> "GrowingCoverage":
        """This one, unless the map has outgrown the canvas, or the mapper has moved it."""
        # The pose may jump after the corrected map has come, and a parked robot gets no other map.
        if live is self.live and not (self.is_parked and self._path.has_jumped):
            return self
        self.is_too_large |= live.is_too_large
        if self.is_too_large:
            return self
        is_outgrown = canvas_for(live, self._fence) != self._canvas.grid
        self.live = live
        may_have_moved = is_outgrown or self._draw(live) >= MOVED_WALL or self._path.has_jumped
        corrections = self._path.lay_on(PartialWalls(live)) if may_have_moved else []
        if corrections:
            self.surroundings.touches.move(lambda pose: _corrected(pose, corrections))
        return self.again(self.task.config, frame) if is_outgrown or corrections else self

    def again(self, config: Config, frame: Record) -> "GrowingCoverage":
        """The same job, laid out afresh."""
        return GrowingCoverage(config, self.live, frame, self.start, self.mapped.zones, earlier=self)

    def update(self, frames: Records, scan: PlacedScan | None) -> None:
        super().update(frames, scan)
        self._path.extend(frames[0], scan)
        if self.is_waiting_for_a_last_map:  # the next frontier may lie on floor that has yet to be surveyed
            self._survey_at = min(self._survey_at, int(self.task.jobs["steps"][0]) + SURVEY_STEPS)
        has_looked_enough = self._is_exploring and self._now > self._explores_until
        if has_looked_enough or not self._are_unswept(self._frontiers).all():
            self._recount()

    def _draw(self, live: LiveMap) -> float:
        """Returns the metres of wall that have left the map."""
        change = self._canvas.draw(live)
        for window in change.windows:
            self._walls.redraw(self._canvas.picture, window)
        self._leads_on = None
        return change.lost_wall

    def _use_floor(self, floor: Floor, cut_off: Array) -> None:
        """The floor that was found so far stands in for the mapped one, and sets the job's time."""
        if floor is not self.floor:
            config = self.task.config
            known = with_floor_behind(floor, self.mapped.floor, cut_off == CutOff.BLOCKED)
            seconds = config.task.time_allowance * known.ideal_seconds(config.robot)
            max_steps = max(math.ceil(seconds / STEP) + SPARE_STEPS, self.mapped.max_steps)
            self.mapped = replace(self.mapped, scene=self._canvas.scene(), floor=known, max_steps=max_steps)
            self.task.sites = [replace(self.task.sites[0], scene=self.mapped.scene)]
            self._surveyor.mapped = known
        super()._use_floor(floor, cut_off)

    def _recount(self) -> None:
        self._find_frontiers()
        self.task.use_frontiers(self._frontiers)
        super()._recount()
        known = int(self.task.jobs["floor"][0])
        is_exploring = self._owners.tally.is_exploring if self._owners else self._is_exploring
        self._unseen = with_unseen_floor(known, self.aim) - known if is_exploring and not self.focus else 0
        self.task.jobs["floor"] += self._unseen

    def _find_frontiers(self) -> None:
        """One that the roller has passed is given up: the lidar has seen from there all that it can."""
        if self.focus:
            self._frontiers = np.zeros(0, int)
            return
        if self._leads_on is None:
            self._leads_on = find_frontiers(self._canvas.picture, self.task.config.robot.radius)
        tiles = np.flatnonzero(self._leads_on & (self.floor.links != 0) & (self.cut_off == CutOff.NOT))
        given_up = np.zeros(self.floor.bits.size, bool)
        given_up[self.task.tiles_given_up()] = True
        self._frontiers = tiles[self._are_unswept(tiles) & ~given_up[tiles]]
        if len(self._frontiers):
            self._explores_until = self._now + LAST_LOOK
        self._is_exploring = self._now <= self._explores_until

    def _are_unswept(self, tiles: Ints) -> Array:
        return self.is_unswept(self.floor.nodes.reshape(-1, 2)[tiles])


def _corrected(pose: Pose, corrections: list[tuple[Pose, Pose]]) -> Pose:
    """As the stretch of the path that began nearest to it."""
    _, correction = min(corrections, key=lambda each: math.dist(each[0][:2], pose[:2]))
    return compose(correction, pose)
