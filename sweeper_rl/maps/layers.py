"""The map that a job drives by, in layers: the walls, the owner's zones, and what the sensors have found since.

Localisation reads none of them. Walls, zones and obstacles decide what counts as floor. Detours only steer
the robot: the floor under one still counts as unswept. Obstacles and detours can be taken back.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.types import Bools, Floats, Ints
from sweeper_rl.maps.clearance import ClearanceField
from sweeper_rl.maps.floor import CELL, SIDE, Floor
from sweeper_rl.maps.measured_walls import EXACT_WITHIN, MeasuredWalls
from sweeper_rl.maps.obstacles import OVERSTATED, Obstacles
from sweeper_rl.maps.polygons import cells_under, thickened
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.window import Window
from sweeper_rl.maps.zones import NO_ZONES, Zones

BEYOND_BODY = 0.23  # m; the planner checks an arc closely only if something is this near


class Disc(NamedTuple):
    x: float
    y: float
    radius: float


class Detour(Enum):
    """Why the robot keeps off a disc."""

    SCRAPE = auto()  # a wall is a few millimetres nearer than it seemed
    GUESS = auto()  # something that the lidar cannot see may reach this far
    MOVER = auto()
    TEAMMATE = auto()
    TRAP = auto()  # a mover could shut the robot in there


class LayeredMap:
    """Arrays are [row, column] over cells. Each revision counts changes."""

    def __init__(self, mapped: Scene, radius: float = 0.0, walls: MeasuredWalls | None = None) -> None:
        """`radius` is the body's. `walls` take the place of the mapped ones."""
        self._influence = max(radius + BEYOND_BODY, EXACT_WITHIN)
        self.walls = walls or MeasuredWalls(mapped, self._influence)
        self.cells, self.origin = self.walls.cells, self.walls.origin

        self.zones = NO_ZONES
        self.zone_clearance: Floats | None = None
        self.zones_revision = 0

        self.obstacles = Obstacles(self.cells, self._influence)
        self._obstacle_margin = 0.0
        self.detours: dict[Detour, list[Disc]] = {why: [] for why in Detour}
        self.closed_ways: list[int] = []  # tiles that the robot could not get through
        self._occupied: list[Disc] = []
        self.ways_revision = 0  # of `closed_tiles`
        self._detours_revision = 0

        self._clearance: Floats | None = None  # made when a driver first asks for it
        self._stale: Window | None = self.cells.whole

    # Zones.

    def set_zones(self, zones: Zones) -> None:
        """No part of the body may enter these."""
        self.zones = zones
        self.zones_revision += 1
        self._stale = self.cells.whole
        self.zone_clearance = None
        if not zones:
            return
        nothing_near = np.broadcast_to(np.float32(np.inf), self.cells.shape)
        field = ClearanceField(np.ones(self.cells.shape, bool), nothing_near, self._influence)
        for shape in map(thickened, zones.shapes.values()):
            window = self.cells.covering(shape.bounds)
            field.set_free(window, field.free[window] & ~cells_under(shape, self.cells, window))
        self.zone_clearance = field.metres

    # Findings.

    def set_obstacle_margin(self, metres: float) -> None:
        """The robot keeps this much further off an obstacle than off a wall."""
        if metres != self._obstacle_margin:
            self._obstacle_margin = metres
            self._stale = self.cells.whole

    def set_detours(self, why: Detour, discs: list[Disc]) -> None:
        if not (changed := set(discs) ^ set(self.detours[why])):
            return
        self.detours[why] = discs
        for disc in changed:
            self._stale = self._window_of(disc).joined(self._stale)
        self._detours_revision += 1
        if why in (Detour.GUESS, Detour.TRAP):
            self.ways_revision += 1

    @property
    def avoided(self) -> list[Disc]:
        """The detours that routes keep off too, though the lidar shows nothing there."""
        return self.detours[Detour.GUESS] + self.detours[Detour.TRAP]

    @property
    def is_occupied(self) -> bool:
        return bool(self._occupied)

    def set_occupied(self, discs: list[Disc]) -> None:
        """No route leads through these, for now."""
        if discs != self._occupied:
            self._occupied = discs
            self.ways_revision += 1

    def close_way(self, tiles: Ints) -> None:
        self.closed_ways += tiles.tolist()
        self.ways_revision += 1

    def open_ways(self) -> None:
        self.closed_ways = []
        self.ways_revision += 1

    # The layers together.

    @property
    def floor_revision(self) -> int:
        """Of the layers that decide what is floor."""
        return self.walls.revision + self.zones_revision + self.obstacles.field.revision

    @property
    def revision(self) -> int:
        return self.floor_revision + self._detours_revision

    def free_in(self, window: Window) -> Bools:
        """Neither wall, obstacle nor zone."""
        free = self.walls.free[window] & self.obstacles.field.free[window]
        return free if self.zone_clearance is None else free & (self.zone_clearance[window] > 0)

    def room_in(self, cells: Window | tuple[Ints, Ints]) -> Floats:
        """Metres to the nearest wall or obstacle."""
        return np.asarray(np.minimum(self.walls.clearance[cells], self.obstacles.field.metres[cells] + OVERSTATED))

    def allowed_room_in(self, cells: Window | tuple[Ints, Ints]) -> Floats:
        """Or to the nearest zone."""
        return np.asarray(np.minimum(self.room_in(cells), self.fixed_room_in(cells)))

    def fixed_room_in(self, cells: Window | tuple[Ints, Ints]) -> Floats:
        """Metres to the nearest wall or zone."""
        room = self.walls.clearance[cells]
        return room if self.zone_clearance is None else np.minimum(room, self.zone_clearance[cells])

    @property
    def clearance(self) -> Floats:
        """Metres to the nearest thing in any layer, with its margin. Drivers steer by this."""
        if self._clearance is None:
            self._clearance = np.empty(self.cells.shape, np.float32)
        for field in (self.walls.field, self.obstacles.field):
            if changed := field.take_changes():
                self._stale = changed.joined(self._stale)
        if self._stale:
            self._clearance[self._stale] = self._joined_clearance(self._stale)
            self._stale = None
        return self._clearance

    def clearance_at(self, x: float, y: float) -> float:
        return float(self.clearance[self.cells.holding(np.array([x, y]))])

    def closed_tiles(self, floor: Floor, radius: float) -> Ints:
        """Flat indices of the tiles that a body of this radius should not be routed through."""
        closed, indices = list(self.closed_ways), np.arange(floor.bits.size).reshape(floor.bits.shape)
        for disc in self.avoided + self._occupied:
            tiles = self._window_of(disc).coarser(SIDE)
            distances = np.linalg.norm(floor.nodes[tiles] - (disc.x, disc.y), axis=-1)
            closed += indices[tiles][distances < radius + disc.radius].tolist()
        return np.array(closed, int)

    def scene_around(self, x: float, y: float, reach: float) -> Scene:
        """Every layer as walls, for a simulator."""
        window = self.cells.around(x, y, reach)
        corner = self.origin[0] + window.columns.start * CELL, self.origin[1] + window.rows.start * CELL
        return Scene.from_grid(self.clearance[window] > 0, CELL, corner)

    def _joined_clearance(self, window: Window) -> Floats:
        to_an_obstacle = self.obstacles.field.metres[window]
        joined = np.minimum(self.walls.clearance[window], to_an_obstacle + OVERSTATED - self._obstacle_margin)
        joined[to_an_obstacle == 0] = 0
        if self.zone_clearance is not None:
            np.minimum(joined, self.zone_clearance[window], out=joined)
        for discs in self.detours.values():
            for disc in discs:
                if near := self._window_of(disc).overlap(window):
                    part = joined[near.within(window)]
                    np.minimum(part, self.cells.distances(near, disc.x, disc.y) - disc.radius, out=part)
        return np.asarray(joined)

    def _window_of(self, disc: Disc) -> Window:
        return self.cells.around(disc.x, disc.y, disc.radius + self._influence)
