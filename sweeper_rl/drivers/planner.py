"""The classical planner: search a few seconds ahead, drive the first arc, and search again."""

from typing import NamedTuple

import numpy as np

from sweeper_rl.core.arcs import ARCS
from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import as_record
from sweeper_rl.core.types import Array, Floats, Record, Records
from sweeper_rl.drivers.actions import refined_veer
from sweeper_rl.drivers.arcs import WORD, build_arcs
from sweeper_rl.drivers.neatness import neatness
from sweeper_rl.drivers.protocol import Situation
from sweeper_rl.drivers.route_guide import RouteGuide
from sweeper_rl.drivers.search import NODE, View, search
from sweeper_rl.maps.floor import CELL, SIDE, cell_mask
from sweeper_rl.task.events import covered

MEASURING_ERROR = 0.004  # m more gap, once walls have turned out to be off the map
SQUEEZED_GAP = 0.003  # m
# Once the floor is swept and only litter is left:
LEFTOVER_FLOOR_WORTH = 0.02  # of its usual worth
LAST_LITTER_WORTH = 0.2  # of a piece, in m² of floor


class Patch(NamedTuple):
    """The unswept cells within the search's reach."""

    bits: Array  # [word, row]
    column: int  # of its first cell
    row: int


class PlannerDriver:
    network = None
    wants_recovery = True

    def begin(self, situation: Situation) -> None:
        self._task, self._map = situation.task, situation.map
        config = self._task.config
        self._robot, self._settings = config.robot, config.planner
        self._search_settings = as_record(config.planner)
        self._search_settings["border"] *= neatness(self._task)
        self._rules = as_record(config.task)[0]

        hold_seconds = config.policy.hold * STEP
        self._holds_per_arc = max(round(config.planner.arc_seconds / hold_seconds), 1)
        arc_seconds = self._holds_per_arc * hold_seconds
        self._arcs = build_arcs(as_driven(config.robot), arc_seconds, config.planner.cells_merged)
        self._reach = config.robot.max_speed * arc_seconds * config.planner.depth  # m
        self._guide = RouteGuide(self._task)
        self._veer = 0.0
        self.squeezing = False  # whether it may pass nearer to walls than it likes to
        self.forget_plan()

    def forget_plan(self) -> None:
        self._plan: Records = np.zeros(0, NODE)
        self._holds_driven = 0

    def act(self, frame: Record) -> Floats:
        self._veer = refined_veer(self._veer, frame)
        arcs_driven, holds_into_arc = divmod(self._holds_driven, self._holds_per_arc)
        if holds_into_arc == 0:
            self._plan = self._plan[1:]
            if arcs_driven % self._settings.arcs_driven == 0 or not len(self._plan):
                self._plan = self._search(frame)
        self._holds_driven += 1

        speed_share, turn_share = ARCS[self._plan["arc"][0]]
        turn_share -= self._veer * speed_share * self._robot.max_speed / self._robot.max_turn
        return np.array([2 * speed_share - 1, np.clip(turn_share, -1, 1)])

    def _search(self, frame: Record) -> Records:
        robot, settings, job = self._robot, self._settings, self._task.jobs[0]
        origin = self._map.origin
        x, y = frame["x"] - origin[0], frame["y"] - origin[1]
        root = np.zeros(1, NODE)
        root["x"], root["y"], root["yaw"] = x, y, frame["yaw"]
        root["on_last_plan"] = True
        shares = frame["speed"] / robot.max_speed, frame["turn"] / robot.max_turn
        root["arc"] = (np.abs(ARCS - shares) @ (2, 1)).argmin()  # the arc most like the present motion

        only_litter_is_left = bool(job["known"]) and covered(job, self._rules)
        planned_area = self._plan["area"][-1] if len(self._plan) else -np.inf
        little_is_near = planned_area < settings.travel_below * robot.brush_width * self._reach
        travels = (only_litter_is_left or little_is_near) and self._guide.aim()
        patch = self._patch_around(x, y)
        view = View(
            unswept=patch.bits,
            column=patch.column,
            row=patch.row,
            clearance=self._map.clearance,
            litter=job["pieces"][: job["known"], :2] - origin,
            guide=self._guide.points,
            floor_worth=LEFTOVER_FLOOR_WORTH if only_litter_is_left else 1.0,
            litter_worth=LAST_LITTER_WORTH if only_litter_is_left else settings.litter_worth,
            pull=settings.pull * robot.brush_width if travels else 0.0,
            keep=robot.radius + self._wall_gap(),
            turning_radius=robot.max_speed / robot.max_turn,
        )
        return search(root, self._arcs, view, self._search_settings, np.ascontiguousarray(self._plan["arc"]))

    def _wall_gap(self) -> float:
        if self.squeezing:
            return min(self._settings.wall_gap, SQUEEZED_GAP)
        return self._settings.wall_gap + (MEASURING_ERROR if self._map.walls.differ_from_map else 0.0)

    def _patch_around(self, x: float, y: float) -> Patch:
        """In the search's cells, each of which stands for several of the floor's."""
        cell = self._arcs.cell
        merged = round(cell / CELL)
        half = int(self._reach / cell) // WORD * WORD + 2 * WORD
        side = 2 * half + WORD
        column = (int(x / cell) - half) // SIDE * SIDE
        row = (int(y / cell) - half) // SIDE * SIDE

        left, bottom, count = (cells * merged // SIDE for cells in (column, row, side))  # in tiles
        unswept = self._task.tiles(self._task.grids.bits, 0)
        tiles = unswept[max(bottom, 0) : max(bottom + count, 0), max(left, 0) : max(left + count, 0)]
        patch = np.zeros((side, side), bool)
        if tiles.size:
            sampled = cell_mask(tiles)[merged // 2 :: merged, merged // 2 :: merged]
            on_the_map = patch[max(-row, 0) :, max(-column, 0) :]
            on_the_map[: sampled.shape[0], : sampled.shape[1]] = sampled
        words = np.packbits(patch, axis=1, bitorder="little").view("<u8")
        return Patch(np.ascontiguousarray(words.T), column, row)
