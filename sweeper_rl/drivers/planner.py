"""The classical planner: search a few seconds ahead, drive the first arc, and search again."""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import as_record
from sweeper_rl.core.types import Array, Floats, Record
from sweeper_rl.drivers.actions import refined_veer
from sweeper_rl.drivers.arcs import ARCS, WORD, build_arcs
from sweeper_rl.drivers.search import NODE, View, search
from sweeper_rl.maps.floor import CELL, NEIGHBOURS, SIDE, cell_mask, measure_clearance
from sweeper_rl.maps.measured_walls import MeasuredWalls
from sweeper_rl.task.events import covered
from sweeper_rl.task.route import NO_TARGET
from sweeper_rl.task.task import Task

AIM_AHEAD = 2  # tiles along the shortest path
OBSTACLE_RANGE = 0.7  # m
UNEXPLAINED = 0.08  # m from any mapped wall, which is more than a localiser's error
FAR_AWAY = 1e4  # m, for tiles with no path
MEASURING_ERROR = 0.004  # m more gap, once walls have turned out to be off the map
SQUEEZED_GAP = 0.003  # m
TOUCHING = 0.02  # m from the body, for a return to be what the bumper felt
BUMPS = 20  # remembered


class Obstacle(NamedTuple):
    place: complex  # from the floor's origin
    margin: float  # m


class Planner:
    """Drives the one robot of a task, on the site of its present job."""

    def __init__(self, task: Task, walls: MeasuredWalls | None = None) -> None:
        """It keeps its gap from the measured `walls`, or else from the map's."""
        config = task.config
        self._task, self._robot, self._settings = task, config.robot, config.planner
        self._search_settings, self._rules = as_record(config.planner), as_record(config.task)[0]
        self._holds = max(round(config.planner.arc_seconds / (config.policy.hold * STEP)), 1)
        self._seconds = self._holds * config.policy.hold * STEP
        self._arcs = build_arcs(as_driven(config.robot), self._seconds, config.planner.cells_merged)
        site = task.sites[task.jobs["site"][0]]
        self._floor, self._walls, self._revision = site.floor, walls, walls.revision if walls else 0
        self._clearance = (walls.clearance if walls else measure_clearance(site.scene).metres).astype(np.float32)
        self._obstacles: list[Obstacle] = []
        self._bumps: deque[Obstacle] = deque(maxlen=BUMPS)
        self.squeezing = False  # whether it may pass nearer to walls than it likes to
        self._guide = np.zeros((*site.floor.bits.shape, 3), np.float32)
        self._veer = 0.0
        self.restart()

    def restart(self) -> None:
        """Forget the plan, after something else has driven or the map has changed."""
        self._plan, self._held, self._guided_to = np.zeros(0, NODE), 0, NO_TARGET
        self._graph: sparse.csr_matrix | None = None

    def map_obstacles(self, frame: Record) -> bool:
        """Add the nearby returns that the map does not explain, such as a shut door. Returns whether there were any."""
        self._catch_up()
        hits = frame["hits"][frame["ranges"] < OBSTACLE_RANGE] @ (1, 1j) * np.exp(1j * frame["yaw"])
        hits += complex(frame["x"], frame["y"]) - complex(*self._floor.origin)
        rows = np.clip(hits.imag // CELL, 0, self._clearance.shape[0] - 1).astype(int)
        columns = np.clip(hits.real // CELL, 0, self._clearance.shape[1] - 1).astype(int)
        strange = hits[self._clearance[rows, columns] > UNEXPLAINED]
        nodes = (self._floor.nodes.reshape(-1, 2) - self._floor.origin) @ (1, 1j)
        keep_off = self._task.config.safety.keep_off  # or the gate would hold the robot short of its plan
        for hit in strange:
            self._obstacles.append(Obstacle(hit, keep_off))
            self._keep_off(self._obstacles[-1])
            self._task.shut(0, np.flatnonzero(abs(nodes - hit) < self._robot.radius + keep_off))
        return bool(len(strange))

    def _mark_bump(self, frame: Record) -> None:
        """Whatever the walls were thought to be, the nearest one is touching the body."""
        nearest = int(frame["ranges"].argmin())
        if frame["ranges"][nearest] < self._robot.radius + TOUCHING:
            toward = complex(*frame["hits"][nearest]) / frame["ranges"][nearest] * np.exp(1j * frame["yaw"])
            centre = complex(frame["x"], frame["y"]) - complex(*self._floor.origin)
            self._bumps.append(Obstacle(centre + self._robot.radius * toward, 0.0))
            self._keep_off(self._bumps[-1])

    def _keep_off(self, obstacle: Obstacle) -> None:
        rows, columns = (np.arange(size) for size in self._clearance.shape)
        rows, columns = np.ix_(
            rows[abs(rows * CELL - obstacle.place.imag) < OBSTACLE_RANGE],
            columns[abs(columns * CELL - obstacle.place.real) < OBSTACLE_RANGE],
        )
        distance = abs((columns + 0.5 + 1j * (rows + 0.5)) * CELL - obstacle.place) - obstacle.margin
        self._clearance[rows, columns] = np.minimum(self._clearance[rows, columns], distance)

    def _catch_up(self) -> None:
        """With walls that have been measured anew, and the floor between them."""
        if (floor := self._task.sites[self._task.jobs["site"][0]].floor) is not self._floor:
            self._floor, self._graph, self._guided_to = floor, None, NO_TARGET
        if self._walls and self._walls.revision != self._revision:
            self._revision, self._clearance[:] = self._walls.revision, self._walls.clearance
            for obstacle in (*self._obstacles, *self._bumps):
                self._keep_off(obstacle)

    def act(self, frame: Record) -> Floats:
        """An action as a policy would give it."""
        self._catch_up()
        if frame["bumper"]:
            self._mark_bump(frame)
        self._veer = refined_veer(self._veer, frame)
        arcs_done, part = divmod(self._held, self._holds)
        if part == 0:
            self._plan = self._plan[1:]
            if arcs_done % self._settings.arcs_driven == 0 or not len(self._plan):
                self._replan(frame)
        self._held += 1
        share, turn = ARCS[self._plan["arc"][0]]
        turn -= self._veer * share * self._robot.max_speed / self._robot.max_turn
        return np.array([2 * share - 1, np.clip(turn, -1, 1)])

    def _replan(self, frame: Record) -> None:
        robot, settings, job = self._robot, self._settings, self._task.jobs[0]
        root = np.zeros(1, NODE)
        x, y = frame["x"] - self._floor.origin[0], frame["y"] - self._floor.origin[1]
        root["x"], root["y"], root["yaw"], root["on_last_plan"] = x, y, frame["yaw"], True
        moving = frame["speed"] / robot.max_speed, frame["turn"] / robot.max_turn
        root["arc"] = (np.abs(ARCS - moving) @ (2, 1)).argmin()

        only_litter = bool(job["known"]) and covered(job, self._rules)
        full_rate = robot.brush_width * robot.max_speed * self._seconds * settings.depth
        lean = only_litter or not len(self._plan) or self._plan["area"][-1] < settings.travel_below * full_rate
        pull = settings.pull * robot.brush_width if lean and self._aim() else 0.0
        unswept, column, row = self._window(x, y)
        view = View(
            unswept=unswept,
            column=column,
            row=row,
            clearance=self._clearance,
            litter=job["pieces"][: job["known"], :2] - self._floor.origin,
            guide=self._guide,
            floor_worth=0.02 if only_litter else 1.0,
            litter_worth=0.2 if only_litter else settings.litter_worth,
            pull=pull,
            keep=robot.radius + self._wall_gap(),
            turning_radius=robot.max_speed / robot.max_turn,
        )
        self._plan = search(root, self._arcs, view, self._search_settings, np.ascontiguousarray(self._plan["arc"]))

    def _wall_gap(self) -> float:
        if self.squeezing:
            return min(self._settings.wall_gap, SQUEEZED_GAP)
        return self._settings.wall_gap + (MEASURING_ERROR if self._revision else 0.0)

    def _window(self, x: float, y: float) -> tuple[Array, int, int]:
        """The unswept cells within the search's reach as bits, and the first one's column and row."""
        cell, bits = self._arcs.cell, self._task.tiles(self._task.grids.bits, 0)
        merged = round(cell / CELL)
        half = int(self._robot.max_speed * self._seconds * self._settings.depth / cell) // WORD * WORD + 2 * WORD
        column, row = ((int(at / cell) - half) // SIDE * SIDE for at in (x, y))
        tiles, left, bottom = (2 * half + WORD) * merged // SIDE, column * merged // SIDE, row * merged // SIDE
        inside = bits[max(bottom, 0) : max(bottom + tiles, 0), max(left, 0) : max(left + tiles, 0)]
        cells = np.zeros((2 * half + WORD,) * 2, bool)
        if inside.size:
            skip_y, skip_x = max(-row, 0), max(-column, 0)
            part = cell_mask(inside)[merged // 2 :: merged, merged // 2 :: merged]
            cells[skip_y : skip_y + part.shape[0], skip_x : skip_x + part.shape[1]] = part
        return np.ascontiguousarray(np.packbits(cells, axis=1, bitorder="little").view("<u8").T), column, row

    def _aim(self) -> bool:
        """Point the guide at the route's target, if it has one."""
        target = int(self._task.routes["target"][0])
        if target not in (NO_TARGET, self._guided_to):
            self._guided_to, nodes = target, self._floor.nodes.reshape(-1, 2)
            if self._graph is None:
                self._graph = self._link_graph()
            limit = 2 * float(self._task.routes["length"][0]) + 3
            distance, onward = dijkstra(self._graph, indices=target, return_predecessors=True, limit=limit)
            aim = self._floor.anchor.ravel()
            for _ in range(AIM_AHEAD):
                aim = np.where(onward[aim] >= 0, onward[aim], aim)
            guide = np.column_stack([nodes[aim] - self._floor.origin, np.minimum(distance[aim], FAR_AWAY)])
            self._guide[:] = guide.reshape(self._guide.shape)
        return target != NO_TARGET

    def _link_graph(self) -> sparse.csr_matrix:
        links, nodes = self._task.links(0).ravel(), self._floor.nodes.reshape(-1, 2)
        tile, link = np.nonzero(np.unpackbits(links[:, None], axis=1, bitorder="little"))
        beside = tile + (np.array(NEIGHBOURS) @ (1, self._floor.bits.shape[1]))[link]
        lengths = np.hypot(*(nodes[tile] - nodes[beside]).T)
        return sparse.csr_matrix((lengths, (tile, beside)), (len(links),) * 2)
