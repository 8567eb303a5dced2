"""A job seen from above."""

import math

import numpy as np
from PIL import Image, ImageDraw

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Array, Bools, Floats, Ints
from sweeper_rl.maps.floor import CELL, Reach, cell_mask, fine_grid
from sweeper_rl.maps.site import Site

WALL, OUT_OF_REACH, SWEPT, UNSWEPT = (62, 66, 76), (226, 226, 226), (205, 232, 244), (246, 176, 84)
PATH, START, PICKED, MISSED, CONTACT = (24, 78, 140), (20, 20, 20), (38, 150, 84), (210, 30, 40), (190, 0, 190)
PASSES = SWEPT, (120, 174, 218), (52, 108, 180), (58, 30, 110)  # once, twice, three times, more
SIDE, LARGEST = 800, 2400  # pixels
SMOOTHING = 2  # Pillow's lines are jagged, so draw larger and shrink
AWAY = 4  # steps out of the roller, after which a cell is passed anew
STRETCH = 2000  # steps whose passes are counted at once, to bound the memory


class Plan:
    """Free and reachable cells, at a number of pixels along their longer side."""

    def __init__(self, origin: tuple[float, float], free: Bools, floor: Bools, side: int, cell: float = CELL) -> None:
        self._origin, self._cell = origin, cell
        self.kinds = free.astype(np.uint8) + floor  # 2 is reachable
        self.zoom = side / max(self.kinds.shape)

    @classmethod
    def of(cls, site: Site, side: int) -> "Plan":
        return cls(site.floor.origin, fine_grid(site.scene)[0], cell_mask(site.floor.bits), side)

    def pixels(self, points: Floats) -> Floats:
        return np.asarray(((points[:, :2] - self._origin) / self._cell * (1, -1) + (0, len(self.kinds))) * self.zoom)

    def image(self, marks: Array, colours: tuple[tuple[int, int, int], ...] = (SWEPT, UNSWEPT)) -> Image.Image:
        """`marks` picks the colour of each reachable cell."""
        image = Image.fromarray((self.kinds + marks * (self.kinds == 2)).astype(np.uint8)[::-1])
        image.putpalette(np.ravel([WALL, OUT_OF_REACH, *colours]).tolist())
        size = round(image.width * self.zoom), round(image.height * self.zoom)
        return image.resize(size, Image.Resampling.NEAREST).convert("RGB")

    def dots(self, image: Image.Image, points: Floats, colour: tuple[int, int, int], radius: float) -> None:
        pen = ImageDraw.Draw(image)
        for x, y in self.pixels(points):
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour)


def _side(site: Site) -> int:
    return max(SIDE, *cell_mask(site.floor.bits).shape)


def draw_episode_picture(site: Site, unswept: Array, path: Floats, litter: Floats, missed: Floats) -> Image.Image:
    """`unswept` is the tiles' bits, and `path` is [step, (x, y, yaw, contact)]."""
    plan = Plan.of(site, SMOOTHING * _side(site))
    image = plan.image(cell_mask(unswept))
    ImageDraw.Draw(image).line(plan.pixels(path).ravel().tolist(), PATH, width=2 * SMOOTHING)
    for points, colour in ((litter, PICKED), (missed, MISSED), (path[path[:, 3] > 0], CONTACT), (path[:1], START)):
        plan.dots(image, points, colour, 5 * SMOOTHING)
    return image.reduce(SMOOTHING)


def draw_reach(reach: Reach, start: Floats) -> Image.Image:
    """At most LARGEST pixels a side. `start` is [0 or 1, xy]."""
    skip = math.ceil(max(reach.free.shape) / LARGEST)
    free, floor = reach.free[::skip, ::skip], reach.floor[::skip, ::skip]
    plan = Plan(reach.origin, free, floor, max(SIDE, *free.shape), skip * CELL)
    plan.dots(image := plan.image(~floor), start, START, 5)
    return image


def count_passes(site: Site, robot: Robot, path: Floats) -> Ints:
    """How often the roller's middle line crossed each [row, column] cell."""
    shape = cell_mask(site.floor.bits).shape
    counts, last = np.zeros(shape[0] * shape[1], int), np.full(shape[0] * shape[1], -np.inf)
    across = np.linspace(-0.5, 0.5, round(1.5 * robot.brush_width / CELL)) * robot.brush_width
    steps, pace = np.arange(len(path)), CELL / 1.5 / (STEP * (robot.max_speed + robot.max_turn * robot.radius))
    poses = path[:, 0], path[:, 1], np.unwrap(path[:, 2])
    for first in range(0, len(path), STRETCH):
        times = np.arange(first, min(first + STRETCH, len(path)), pace)
        x, y, yaw = (np.interp(times, steps, values)[:, None] for values in poses)
        at = x + 1j * y + np.exp(1j * yaw) * (robot.brush_offset + 1j * across) - complex(*site.floor.origin)
        cells = np.ravel_multi_index(
            ((at.imag / CELL).astype(int), (at.real / CELL).astype(int)), shape, "clip"
        ).ravel()
        order = cells.argsort(kind="stable")
        cells, times = cells[order], times.repeat(len(across))[order]
        before = np.where(np.diff(cells, prepend=-1), last[cells], np.roll(times, 1))
        counts += np.bincount(cells[times - before > AWAY], minlength=len(counts))
        np.maximum.at(last, cells, times)
    return counts.reshape(shape)


def draw_overlap(site: Site, robot: Robot, unswept: Array, path: Floats) -> Image.Image:
    passes = np.clip(count_passes(site, robot, path), 1, len(PASSES)) * ~cell_mask(unswept)
    return Plan.of(site, _side(site)).image(passes, (UNSWEPT, *PASSES))
