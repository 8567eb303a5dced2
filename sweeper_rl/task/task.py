"""The task for a batch of robots: give it frames, and it keeps the grids, the events and the observations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import as_driven, lead
from sweeper_rl.core.frames import FRAME, pose_of
from sweeper_rl.core.kernel import as_record, core_count
from sweeper_rl.core.teams import MAX_ROBOTS
from sweeper_rl.core.types import Array, Bools, Floats, Ints, Record, Records
from sweeper_rl.maps.floor import NEIGHBOURS, Floor, count_cells, measure_clearance
from sweeper_rl.maps.site import Site
from sweeper_rl.maps.window import Window
from sweeper_rl.task.events import EVENTS, JOB
from sweeper_rl.task.fine import FineObserver, clearance_bytes
from sweeper_rl.task.frontiers import observe_frontiers
from sweeper_rl.task.grid import build_grids, copy_around
from sweeper_rl.task.lanes import untouched_by_lanes
from sweeper_rl.task.observation import observation_size
from sweeper_rl.task.route import FULL, ROUTE
from sweeper_rl.task.steps import (
    adopt_grid,
    foresee_all,
    mark_tiles_swept,
    note_viewpoints,
    observe_job_again,
    recount_job,
    start_job,
    update_all,
)
from sweeper_rl.task.teammates import TEAMMATE_COLUMNS, observe_teammates


class Task:
    def __init__(self, config: Config, sites: Sequence[Site], robots: int, team_size: int = 1) -> None:
        """The robots of a team are neighbours in the batch. They share one grid, and finish together."""
        self.config, self.sites, self._team_size = config, sites, team_size
        self.jobs = np.zeros(robots, JOB)
        self.events = np.zeros(robots, EVENTS)
        self.routes = np.zeros(robots, ROUTE)
        self.grids = build_grids([site.floor for site in sites], robots // team_size)
        self.teammates = np.full((robots, MAX_ROBOTS - 1, TEAMMATE_COLUMNS), np.inf)  # for the observation `team`
        self.frontiers = np.zeros(len(self.grids.cells), bool)  # flat over the sites' tiles
        self._observations = np.zeros((robots, observation_size(config.policy)), np.float32)
        self.asked = np.zeros((robots, 2))  # the latest commands, which a slow base has yet to follow
        self._base_lead = lead(config.robot)
        self.latency = 0.0  # s by which a live computer's commands are late, on top of the base's own delay
        self._views = np.zeros((robots, 1), FRAME)  # the frames as foreseen, for a slow base
        self._settings = as_record(as_driven(config.robot)), as_record(config.task), as_record(config.policy)
        self.links_revision = 0  # counts the changes to `grids.links`
        self.abandoned: list[int] = []  # tiles, kept for `recount`
        self._with_map = config.policy.observation != "classic"
        self._is_fine = config.policy.is_fine
        if self._is_fine:  # which has patches of its own
            self._settings[2]["near_cells"] = self._settings[2]["far_cells"] = 0
        self._clearance: Array | None = None  # made when it is first needed
        self._viewpoints = np.zeros((robots, 3))  # the poses that the observations are from
        self._lacks_fine_parts = np.zeros(robots, bool)
        self._scratch = np.zeros((min(robots // team_size, 4 * core_count()), 3, self.grids.left.shape[1]), np.int32)

    @property
    def clearance(self) -> Array:
        """How far each cell of each site is from a wall, for the fine observation."""
        if self._clearance is None:
            fields = [clearance_bytes(measure_clearance(site.known).metres).ravel() for site in self.sites]
            self._clearance = np.concatenate(fields)
        return self._clearance

    @cached_property
    def _fine_observer(self) -> FineObserver:
        return FineObserver(self.config, self.clearance, len(self.jobs))

    @property
    def observations(self) -> Floats:
        """[robot, feature]."""
        self.complete_observations()
        return self._observations

    def complete_observations(self) -> None:
        """The fine parts are filled in only on demand, as the planner and the monitor never read them."""
        if self._is_fine and self._lacks_fine_parts.any():
            sites = np.ascontiguousarray(self.jobs["site"])
            self._fine_observer.observe(self._observations, sites, self.grids, self._viewpoints, self._lacks_fine_parts)
            if self.config.policy.observation == "team":
                observe_teammates(self._observations, self._viewpoints, self.teammates, self._lacks_fine_parts)
            if self.config.policy.observation == "frontier":
                observe_frontiers(
                    self._observations, self._viewpoints, sites, self.grids.headers, self.frontiers,
                    self._lacks_fine_parts,
                )  # fmt: skip
            self._lacks_fine_parts[:] = False

    def move_into(self, jobs: Records, observations: Floats) -> None:
        """Keep those two in a part of larger arrays. Call it before the first reset."""
        self.jobs, self._observations = jobs, observations

    def reset(self, slot: int, site: int, frame: Record) -> None:
        """Start a job on unswept floor, from a frame with no motion in it."""
        self.jobs[slot] = self.routes[slot] = self.asked[slot] = 0
        self._views[slot] = frame
        self.abandoned.clear()
        job = self.jobs[slot]
        job["site"], job["max_steps"] = site, self.sites[site].max_steps
        start_job(
            slot // self._team_size, job, self.events[slot], self.routes[slot], self.grids, frame,
            self._observations[slot], *self._settings, self._with_map, self._scratch[0],
        )  # fmt: skip
        self._viewpoints[slot] = pose_of(frame)
        self._lacks_fine_parts[slot] = True

    def observe_again(self, slot: int, frame: Record) -> None:
        """From the same frame, after the robot's grid has been changed."""
        observe_job_again(
            slot // self._team_size, self.jobs[slot], self.routes[slot], self.grids, frame, self._observations[slot],
            *self._settings, self._with_map, self._scratch[0],
        )  # fmt: skip
        self._lacks_fine_parts[slot] = True

    def sweep_at_random(self, slot: int, rng: np.random.Generator) -> None:
        """Right after a reset: as if another robot had done part of the job, in lanes that leave slivers."""
        job = self.jobs[slot]
        bits = self.tiles(self.grids.bits, slot)
        bits &= untouched_by_lanes(bits.shape, self.config.robot.brush_width, rng)
        recount_job(job, self.grids, slot)
        job["head_start"] = True
        self.reroute(slot)

    def update(self, frames: Records, active: Bools) -> None:
        """Judge [robot, step] frames. Steps after the one that ends a job are not counted."""
        self.events.view(np.float32).fill(0)
        if self._lead:
            foresee_all(self._views, frames, self.asked, self._settings[0], self._lead)
        views = self.foreseen(frames)
        update_all(
            self.jobs, self.events, self.routes, self.grids, frames, views, self._observations,
            *self._settings, self._with_map, self._scratch, active,
        )  # fmt: skip
        note_viewpoints(self._viewpoints, views, active)
        self._lacks_fine_parts |= active

    @property
    def _lead(self) -> float:
        return self._base_lead + self.latency

    def foreseen(self, frames: Records) -> Records:
        """What the next command should be chosen from, given the frames just judged."""
        return self._views if self._lead else frames

    def tiles(self, array: Array, slot: int) -> Array:
        """One robot's [row, column] view of one of the grids' arrays."""
        floor = self.sites[self.jobs["site"][slot]].floor
        return np.asarray(array[slot // self._team_size, : floor.bits.size].reshape(floor.bits.shape))

    def links(self, slot: int) -> Array:
        """[row, column] link bits of a robot's site."""
        header = self.grids.headers[self.jobs["site"][slot]]
        rows, columns, first = int(header["rows"]), int(header["columns"]), int(header["first"])
        return self.grids.links[first : first + rows * columns].reshape(rows, columns)

    def reroute(self, slot: int) -> None:
        """Search for a new route at the next update."""
        self.routes["replan_at"][slot] = 0

    def abandon(self, slot: int, tile: int) -> None:
        """Route this robot to the work around a tile no more. That floor still counts as unswept."""
        self.abandoned.append(tile)
        self._drop_work(slot, tile)
        self.reroute(slot)

    def tiles_given_up(self) -> Ints:
        """The flat indices of those that `abandon` has dropped."""
        columns = self.sites[0].floor.bits.shape[1]
        around = np.add.outer([-columns, 0, columns], [-1, 0, 1]).ravel()
        return np.asarray(np.add.outer(np.array(self.abandoned, int), around).ravel())

    def _drop_work(self, slot: int, tile: int) -> None:
        work = self.tiles(self.grids.work, slot)
        row, column = divmod(tile, work.shape[1])
        work[row - 1 : row + 2, column - 1 : column + 2] = -1

    def share_floor(self, other: "Task") -> None:
        """Read the floor, its links and the walls from a task on the same sites, and so follow every change to them."""
        shared = {name: getattr(other.grids, name) for name in ("floor_bits", "cells", "links", "anchor", "nodes")}
        self.grids = self.grids._replace(**shared)
        self.frontiers = other.frontiers
        if self._is_fine:
            self._fine_observer = FineObserver(other.config, other.clearance, len(self.jobs))

    def branch(self, sources: Ints, targets: Ints, x: float, y: float, reach: float) -> None:
        """Make robots copies of others, whose grids differ from theirs only within `reach` of a place."""
        self.complete_observations()
        for array in (self.jobs, self.routes):
            array[targets] = array[sources]
        copy_around(self.grids, int(self.jobs["site"][0]), sources, targets, x, y, reach)

    # The next six are for a task of one robot on one site.

    def use_clearance(self, metres: Floats, window: Window) -> None:
        """Observe by a window of this [row, column] field over the cells. The first window must be the whole."""
        if self._clearance is None:
            self._clearance = np.empty(metres.size, np.uint8)
        self._clearance.reshape(metres.shape)[window] = clearance_bytes(metres[window])

    def use_floor(self, floor: Floor) -> None:
        """It must have the same tiles as the old one. Call `close_tiles` and `recount` next."""
        self.sites = [replace(self.sites[0], floor=floor)]
        self.grids.floor_bits[:] = floor.bits.ravel()
        self.grids.cells[:] = floor.cells.ravel()
        self.grids.anchor[:] = floor.anchor.ravel()
        self.grids.nodes[:] = floor.nodes.reshape(-1, 2)

    def close_tiles(self, tiles: Ints) -> None:
        """Route the robot through all of the floor but these. It may still drive out of one."""
        links, columns = self.grids.links, self.sites[0].floor.bits.shape[1]
        links[:] = self.sites[0].floor.links.ravel()
        for link, (dx, dy) in enumerate(NEIGHBOURS):
            links[tiles - dx - dy * columns] &= 255 - (1 << link)
        self.links_revision += 1
        self.reroute(0)

    def recount(self, untouched: Array, within: Array | None = None) -> None:
        """Count the floor afresh, given the tiles' bits that the roller has not passed, and those that count."""
        floor = self.sites[0].floor
        counted = floor.bits if within is None else floor.bits & within
        self.grids.bits[0] = (counted & untouched).ravel()
        self.grids.left[0] = self.grids.around[0] = self.grids.work[0] = 0
        self.jobs["swept"] = cells = floor.cells.sum() if within is None else count_cells(counted).sum()
        self.jobs["floor"] = max(cells, 1)
        recount_job(self.jobs[0], self.grids, 0)  # which takes the unswept cells off again
        self.grids.work[0, self.frontiers] += FULL
        for tile in self.abandoned:
            self._drop_work(0, tile)

    def use_frontiers(self, tiles: Ints) -> None:
        """Routes lead to these as they do to a whole patch of unswept floor. Call `recount` next."""
        self.frontiers[:] = False
        self.frontiers[tiles] = True

    def mark_swept(self, tiles: Ints, untouched: Array) -> None:
        """Count what someone else has swept on these tiles, given the bits that are left on each."""
        mark_tiles_swept(self.jobs[0], self.grids, tiles, untouched)

    def adopt(self, slot: int, left: Array) -> None:
        """Count as swept whatever another grid of the same floor has swept, given its unswept cells per tile."""
        adopt_grid(self.jobs[slot], self.grids, slot, left.astype(np.uint8).ravel())

    def arrays(self) -> dict[str, Array]:
        """Everything that changes, for a checkpoint to save and to overwrite."""
        grids = {name: getattr(self.grids, name) for name in ("bits", "left", "around", "work")}
        return {
            "jobs": self.jobs,
            "routes": self.routes,
            "observations": self.observations,
            "views": self._views,
        } | grids
