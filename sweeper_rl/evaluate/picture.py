"""A job seen from above."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image, ImageDraw

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.colours import DOCK, OUT_OF_REACH, PATH, SWEPT, TEAM, UNSWEPT, WALL, ZONE
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Array, Bools, Floats, Ints
from sweeper_rl.maps.floor import CELL, Reach, cell_mask, fine_grid
from sweeper_rl.maps.places import Dock, Places
from sweeper_rl.maps.regions import Region, joined_bits
from sweeper_rl.maps.site import Site
from sweeper_rl.maps.window import Window
from sweeper_rl.maps.zones import Zones
from sweeper_rl.worlds.scenario import Polygon, Scenario

Colour = tuple[int, int, int]

START = 20, 20, 20
PICKED = 38, 150, 84
MISSED = 210, 30, 40
CONTACT = 190, 0, 190
OBSTACLE = 140, 97, 61
LOW_OBSTACLE = 230, 200, 25
DROP = 0, 0, 0
MOVER = 0, 153, 140
TRANSIT = 150, 150, 150
DOCK_SHAPE = np.array([(0.2, 0), (-0.1, 0.14), (-0.1, -0.14)])  # m; an arrow that faces as the docked robot does
PASSES = SWEPT, (120, 174, 218), (52, 108, 180), (58, 30, 110)  # once, twice, three times, more
SIDE = 800  # pixels, at least
LARGEST = 2400  # pixels
RIM = 16  # cells around the free space
SMOOTHING = 2  # Pillow's lines are jagged, so draw larger and shrink
AWAY = 4  # steps out of the roller, after which a cell is passed anew
STRETCH = 2000  # steps whose passes are counted at once, to bound the memory
SAMPLES_PER_CELL = 1.5  # along the roller and along the path, so that no cell is skipped
REACHABLE = 2  # in Plan.kinds, after 0 for a wall and 1 for floor that is out of reach


class Track(NamedTuple):
    """One robot's."""

    path: Floats  # [step, (x, y, yaw, contact)]
    carried: Bools | None = None  # [step]
    sweeping: Bools | None = None


class Plan:
    """Free and reachable cells, at a number of pixels along their longer side."""

    def __init__(self, origin: tuple[float, float], free: Bools, floor: Bools, side: int, cell: float = CELL) -> None:
        self._origin = origin
        self._cell = cell
        self.kinds = free.astype(np.uint8) + floor  # [row, column]
        self.zoom = side / max(self.kinds.shape)

    @classmethod
    def of(cls, site: Site, side: int) -> "Plan":
        free = fine_grid(site.scene)[0]
        return cls(site.floor.origin, free, cell_mask(site.floor.bits), side)

    def pixels(self, points: Floats) -> Floats:
        """[point, xy] in the image, whose y points down, of [point, (x, y, ...)] on the map."""
        across, up = ((points[:, :2] - self._origin) / self._cell).T
        return np.asarray(np.column_stack([across, len(self.kinds) - up]) * self.zoom)

    def image(self, marks: Array, colours: tuple[Colour, ...] = (SWEPT, UNSWEPT)) -> Image.Image:
        """`marks` is [row, column], and picks the colour of each reachable cell."""
        palette_indices = np.where(self.kinds == REACHABLE, self.kinds + marks, self.kinds)
        image = Image.fromarray(np.flipud(palette_indices).astype(np.uint8))
        image.putpalette(np.ravel([WALL, OUT_OF_REACH, *colours]).tolist())
        size = round(image.width * self.zoom), round(image.height * self.zoom)
        return image.resize(size, Image.Resampling.NEAREST).convert("RGB")

    def dots(self, image: Image.Image, points: Floats, colour: Colour, radius: float) -> None:
        pen = ImageDraw.Draw(image)
        for x, y in self.pixels(points):
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)

    def props(self, image: Image.Image, scenario: Scenario, present: int | None = None) -> None:
        """Drops, obstacles and the movers' paths. `present` has a bit for each obstacle that is there.

        Without it, those that come and go are outlined.
        """
        pen = ImageDraw.Draw(image)
        width = max(round(0.025 * self.zoom / CELL), 1)
        for polygon in scenario.drops.values():
            pen.polygon(self._flat(polygon), DROP)
        for k, obstacle in enumerate(scenario.obstacles.values()):
            colour = LOW_OBSTACLE if obstacle.low else OBSTACLE
            if obstacle.is_permanent or (present or 0) >> k & 1:
                pen.polygon(self._flat(obstacle.polygon), colour)
            elif present is None:
                pen.line(self._flat((*obstacle.polygon, obstacle.polygon[0])), colour, width)
        for mover in scenario.movers.values():
            pen.line(self._flat(mover.path), MOVER, width)
            if present is None:
                self.dots(image, np.array(mover.path[:1]), MOVER, mover.radius * self.zoom / CELL)

    def places(self, image: Image.Image, zones: Zones, dock: Dock | None) -> None:
        pen = ImageDraw.Draw(image, "RGBA")
        width = max(round(0.025 * self.zoom / self._cell), 1)
        for part in shapely.get_parts(list(zones.shapes.values()) or None):
            if isinstance(part, shapely.Polygon):
                fill = None if part.interiors else (*ZONE, 90)  # Pillow would fill the holes too
                pen.polygon(self.pixels(np.array(part.exterior.coords)).ravel().tolist(), fill)
                for ring in (part.exterior, *part.interiors):
                    pen.line(self.pixels(np.array(ring.coords)).ravel().tolist(), ZONE, width)
        if dock:
            pen.polygon(self.pixels(moved(dock.pose, DOCK_SHAPE)).ravel().tolist(), DOCK)

    def _flat(self, points: Polygon) -> list[float]:
        return list(self.pixels(np.array(points)).ravel().tolist())


def only_rooms(site: Site, places: Places, rooms: Sequence[str]) -> Site:
    """To draw a job in those rooms: the others look like floor that is out of reach."""
    if not rooms:
        return site
    chosen = joined_bits((Region.of(places.room_shape(name), site.floor) for name in rooms), site.floor)
    return replace(site, floor=replace(site.floor, bits=site.floor.bits & chosen))


def _side(site: Site) -> int:
    return min(max(SIDE, *cell_mask(site.floor.bits).shape), LARGEST)


def _legs(path: Floats, carried: Bools | None, sweeping: Bools | None = None) -> list[Floats]:
    """The stretches that the robot drove itself. With `sweeping`, only those on which its motors ran."""
    is_cut = np.zeros(len(path), bool) if carried is None else carried
    if sweeping is not None:
        is_cut = is_cut | ~sweeping
    starts = np.flatnonzero(is_cut[:-1] & ~is_cut[1:]).tolist() if is_cut.any() else []
    ends = [*np.flatnonzero(is_cut).tolist(), len(path)]
    starts = starts if is_cut[0] else [0, *starts]
    return [path[start : ends[bisect.bisect_right(ends, start)]] for start in starts]


def draw_episode_picture(
    site: Site, unswept: Array, tracks: Sequence[Track], litter: Floats, missed: Floats,
    scenario: Scenario | None = None, places: Places | None = None,
) -> Image.Image:  # fmt: skip
    """`unswept` is the tiles' bits."""
    plan = Plan.of(site, SMOOTHING * _side(site))
    image = plan.image(cell_mask(unswept))
    if scenario:
        plan.props(image, scenario)
    for track, colour in zip(tracks, TEAM, strict=False):
        _draw_path(plan, image, track, colour)
    plan.places(image, site.zones, places.dock if places else None)
    contacts = np.vstack([track.path[track.path[:, 3] > 0] for track in tracks])
    starts = np.array([track.path[0] for track in tracks])
    for points, colour in ((litter, PICKED), (missed, MISSED), (contacts, CONTACT), (starts, START)):
        plan.dots(image, points, colour, 5 * SMOOTHING)
    return image.reduce(SMOOTHING)


def draw_past_job(site: Site, untouched: Array, path: Floats, places: Places, rooms: Sequence[str]) -> Image.Image:
    """From the robot's own grid. `path` is [place, (x, y, whether the motors ran)]."""
    floor = only_rooms(site, places, [name for name in rooms if name in places.rooms]).floor
    free, origin = fine_grid(site.scene)
    rows, columns = (Window.around(free) or Window.whole(free)).grown(RIM, free.shape)  # a live map's canvas is larger
    origin = origin[0] + columns.start * CELL, origin[1] + rows.start * CELL
    skip = max(max(free[rows, columns].shape) // (SMOOTHING * SIDE), 1)
    thinned = np.s_[rows.start : rows.stop : skip, columns.start : columns.stop : skip]
    plan = Plan(origin, free[thinned], cell_mask(floor.bits)[thinned], SMOOTHING * SIDE, skip * CELL)
    image = plan.image(cell_mask(untouched)[thinned])
    _draw_path(plan, image, Track(path, sweeping=path[:, 2] > 0), PATH)
    plan.places(image, site.zones, places.dock)
    return image.reduce(SMOOTHING)


def _draw_path(plan: Plan, image: Image.Image, track: Track, own_colour: Colour) -> None:
    path, carried, sweeping = track
    if len(path):
        for colour, legs in ((TRANSIT, _legs(path, carried)), (own_colour, _legs(path, carried, sweeping))):
            for leg in legs:
                ImageDraw.Draw(image).line(plan.pixels(leg).ravel().tolist(), colour, width=2 * SMOOTHING)


def draw_reach(reach: Reach, start: Floats) -> Image.Image:
    """At most LARGEST pixels a side. `start` is [0 or 1, xy]."""
    skip = math.ceil(max(reach.free.shape) / LARGEST)
    free = reach.free[::skip, ::skip]
    floor = reach.floor[::skip, ::skip]
    plan = Plan(reach.origin, free, floor, max(SIDE, *free.shape), skip * CELL)
    image = plan.image(~floor)
    plan.dots(image, start, START, 5)
    return image


def count_passes(site: Site, robot: Robot, *legs: Floats) -> Ints:
    """How often the roller's middle line crossed each [row, column] cell."""
    shape = cell_mask(site.floor.bits).shape
    counts = np.zeros(math.prod(shape), np.int16)
    for leg in legs:
        _add_passes(counts, site, robot, leg)
    return counts.reshape(shape)


def _add_passes(counts: Ints, site: Site, robot: Robot, path: Floats) -> None:
    last_visit = np.full(len(counts), -np.inf, np.float32)  # in steps
    for cells, times in _roller_visits(site, robot, path):
        by_cell = cells.argsort(kind="stable")  # each cell's visits stay in order of time
        cells = cells[by_cell]
        times = times[by_cell]
        is_cells_first = np.diff(cells, prepend=-1) != 0
        visit_before = np.where(is_cells_first, last_visit[cells], np.roll(times, 1))
        np.add.at(counts, cells[times - visit_before > AWAY], np.int16(1))
        np.maximum.at(last_visit, cells, times.astype(np.float32))


def _roller_visits(site: Site, robot: Robot, path: Floats) -> Iterator[tuple[Ints, Floats]]:
    """For each stretch of the path: the flat index of the cell under each sample of the roller, and its step."""
    shape = cell_mask(site.floor.bits).shape
    across = np.linspace(-0.5, 0.5, round(SAMPLES_PER_CELL * robot.brush_width / CELL)) * robot.brush_width
    roller = robot.brush_offset + 1j * across  # points are complex numbers here, so that a turn is a product
    longest_step = STEP * (robot.max_speed + robot.max_turn * robot.radius)
    interval = CELL / SAMPLES_PER_CELL / longest_step  # steps between samples
    steps = np.arange(len(path))
    path_x, path_y, path_yaw, *_ = path.T
    poses = path_x, path_y, np.unwrap(path_yaw)
    for first in range(0, len(path), STRETCH):
        times = np.arange(first, min(first + STRETCH, len(path)), interval)
        x, y, yaw = (np.interp(times, steps, values)[:, None] for values in poses)
        points = x + 1j * y + np.exp(1j * yaw) * roller - complex(*site.floor.origin)
        rows = (points.imag / CELL).astype(int)
        columns = (points.real / CELL).astype(int)
        yield np.ravel_multi_index((rows, columns), shape, "clip").ravel(), times.repeat(len(roller))


def draw_overlap(site: Site, robot: Robot, unswept: Array, tracks: Sequence[Track]) -> Image.Image:
    legs = [leg for track in tracks for leg in _legs(*track)]
    passes = count_passes(site, robot, *legs).clip(1, len(PASSES)).astype(np.uint8)
    passes[cell_mask(unswept)] = 0
    return Plan.of(site, _side(site)).image(passes, (UNSWEPT, *PASSES))
