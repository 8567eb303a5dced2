"""What the scans so far say of each pixel: how often it was hit and passed, and just where it was hit."""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Array, Floats, Pose, Records
from sweeper_rl.maps.live_map import FREE, OCCUPIED, UNKNOWN, LiveMap, grown

RESOLUTION = 0.025  # m
GROWS_BY = 128  # pixels
MAPPED_WITHIN = 6.0  # m of the lidar; further off, the heading's error smears a wall
NARROW_GAP = math.radians(8)  # between two returns; the beams that are missing there are lost, not open space
OPEN_SHARE = 0.85  # of the lidar's range, up to which a wide sector with no returns is free
RAY_SPACING = math.radians(0.5)
MEMORY = 80.0  # beams through one pixel; a door that has opened leaves the map as the robot drives past
BECOMES_A_WALL, STAYS_A_WALL, A_SURFACE = 0.7, 0.5, 0.25  # shares of a pixel's beams that ended there
GONE = 0.02  # likewise

PIXEL = np.dtype(
    [
        ("hits", "f4"),
        ("passes", "f4"),
        ("returns", "f4"),  # how many the next four are the means of
        ("x", "f4"),  # of the returns, in pixels from this one's corner
        ("y", "f4"),
        ("to_lidar_x", "f4"),  # so that the two faces of a thin wall are told apart
        ("to_lidar_y", "f4"),
    ]
)


class Beams(NamedTuple):
    """In the map's frame."""

    x: float  # of the lidar
    y: float
    bearings: Floats
    ranges: Floats


class Occupancy:
    """Arrays are [row, column], and grow with the map."""

    def __init__(self, lidar: tuple[float, float], lidar_range: float) -> None:
        """`lidar` is its place on the base."""
        self._lidar, self._open_range = np.array(lidar), OPEN_SHARE * min(lidar_range, MAPPED_WITHIN)
        self.pixels: Records = np.zeros((0, 0), PIXEL)
        self.states: Array = np.zeros((0, 0), np.int8)
        self._is_a_surface = np.zeros((0, 0), bool)
        self._first = np.zeros(2, int)  # column and row of pixel [0, 0], from the frame's origin

    @property
    def origin(self) -> tuple[float, float]:
        x, y = (self._first * RESOLUTION).tolist()
        return x, y

    def add(self, pose: Pose, points: Floats, is_a_keyframe: bool) -> None:
        """A scan's [return, xy] in the base frame. Only a keyframe says just where the surfaces are."""
        offsets = points - self._lidar
        bearings, ranges = np.arctan2(offsets[:, 1], offsets[:, 0]), np.hypot(*offsets.T)
        open_bearings, open_ranges = _open_space(bearings, ranges, self._open_range)
        place = moved(pose, self._lidar)
        self._make_room(place)
        x, y = (place / RESOLUTION - self._first).tolist()
        in_range = ranges < MAPPED_WITHIN
        returned = Beams(x, y, bearings[in_range] + pose[2], ranges[in_range] / RESOLUTION)
        _count(self.pixels, self.states, self._is_a_surface, returned)
        if is_a_keyframe:
            _note_returns(self.pixels, returned)
        _uncover(self.states, Beams(x, y, open_bearings + pose[2], open_ranges / RESOLUTION))

    def live_map(self) -> LiveMap:
        """A face may lie in a pixel that is mostly free. Then the unseen pixel behind it is wall.

        If there is none, as of a chair's leg, that pixel itself is.
        """
        known = LiveMap(self.states, RESOLUTION, self.origin)
        window = (known.known_window or known.grid.whole).grown(1, self.states.shape)
        part = known.part(window)
        faces = self._is_a_surface[window] & part.free
        is_wall = (part.unknown & grown(faces, 1)) | (faces & ~grown(part.occupied, 1))
        return LiveMap(np.where(is_wall, np.int8(OCCUPIED), part.pixels), RESOLUTION, part.origin)

    def _make_room(self, place: Floats) -> None:
        reach = MAPPED_WITHIN / RESOLUTION + 8
        low = np.floor((place / RESOLUTION - reach) / GROWS_BY).astype(int) * GROWS_BY
        high = np.ceil((place / RESOLUTION + reach) / GROWS_BY).astype(int) * GROWS_BY
        if not self.states.size:
            self._first = low
        before, after = np.maximum(self._first - low, 0), np.maximum(high - self._first - self.states.shape[::-1], 0)
        if not (before.any() or after.any()):
            return
        margins = (before[1], after[1]), (before[0], after[0])
        self.states = np.pad(self.states, margins, constant_values=UNKNOWN)
        self._is_a_surface = np.pad(self._is_a_surface, margins)
        # Only the pixels in use are copied, as memory that is never written takes no room.
        rows, columns = np.nonzero((self.pixels["hits"] + self.pixels["passes"] + self.pixels["returns"]) > 0)
        in_use, self.pixels = self.pixels[rows, columns], np.zeros(self.states.shape, PIXEL)
        self.pixels[rows + before[1], columns + before[0]] = in_use
        self._first = self._first - before


def _open_space(bearings: Floats, ranges: Floats, open_range: float) -> tuple[Floats, Floats]:
    """Rays all round, each as long as the space is surely open between the returns on its two sides.

    A wide sector with no returns counts as open only ahead, where the gate makes sure that the lidar is not blind.
    """
    rays = np.arange(-math.pi, math.pi, RAY_SPACING)
    silent = np.where(np.abs(rays) < math.pi / 2, open_range, 0.0)
    if len(bearings) < 2:
        return rays, silent
    order = np.argsort(bearings)
    after = np.searchsorted(bearings[order], rays)
    left, right = order[after % len(order)], order[after - 1]
    is_narrow = (bearings[left] - bearings[right]) % math.tau < NARROW_GAP
    between = np.minimum(ranges[left], ranges[right]).clip(max=MAPPED_WITHIN) - 2 * RESOLUTION
    return rays, np.where(is_narrow, between, silent)


@kernel
def _count(pixels: Records, states: Array, is_a_surface: Array, beams: Beams) -> None:
    """Lengths are in pixels. A hit counts half a pixel on, so that a pixel is wall if its centre is."""
    for k in range(len(beams.ranges)):
        dx, dy, length = math.cos(beams.bearings[k]), math.sin(beams.bearings[k]), beams.ranges[k]
        hit = int(beams.y + dy * (length + 0.5)), int(beams.x + dx * (length + 0.5))
        for step in range(int(length)):
            passed = int(beams.y + dy * step), int(beams.x + dx * step)
            if passed != hit:
                _weigh(pixels, states, is_a_surface, passed, 0.0)
        _weigh(pixels, states, is_a_surface, hit, 1.0)


@kernel
def _note_returns(pixels: Records, beams: Beams) -> None:
    for k in range(len(beams.ranges)):
        dx, dy = math.cos(beams.bearings[k]), math.sin(beams.bearings[k])
        x, y = beams.x + dx * beams.ranges[k], beams.y + dy * beams.ranges[k]
        pixel = pixels[int(y), int(x)]
        pixel.returns = min(pixel.returns + 1, MEMORY)
        pixel.x += (x % 1 - pixel.x) / pixel.returns
        pixel.y += (y % 1 - pixel.y) / pixel.returns
        pixel.to_lidar_x += (-dx - pixel.to_lidar_x) / pixel.returns
        pixel.to_lidar_y += (-dy - pixel.to_lidar_y) / pixel.returns


@kernel
def _weigh(pixels: Records, states: Array, is_a_surface: Array, at: tuple[int, int], hit: float) -> None:
    pixel = pixels[at]
    kept = min((MEMORY - 1) / max(pixel.hits + pixel.passes, 1), 1.0)
    pixel.hits = kept * pixel.hits + hit
    pixel.passes = kept * pixel.passes + 1 - hit
    share = pixel.hits / (pixel.hits + pixel.passes)
    states[at] = OCCUPIED if share > (STAYS_A_WALL if states[at] == OCCUPIED else BECOMES_A_WALL) else FREE
    is_a_surface[at] = share > A_SURFACE
    if share < GONE and not hit:  # whatever stood here has gone
        pixel.returns *= 0.9


@kernel
def _uncover(states: Array, rays: Beams) -> None:
    """Such rays are only inferred, so they clear no wall."""
    for k in range(len(rays.ranges)):
        dx, dy = math.cos(rays.bearings[k]), math.sin(rays.bearings[k])
        for step in range(int(rays.ranges[k])):
            at = int(rays.y + dy * step), int(rays.x + dx * step)
            if states[at] == OCCUPIED:
                break
            states[at] = FREE
