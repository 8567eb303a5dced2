"""Splitting a map into rooms at its doorways.

A watershed of the floor's width gives far too many pieces, one around each open spot. Neighbours are then joined, the
widest opening first, unless the way between them looks like a doorway.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage import measure, segmentation

from sweeper_rl.core.types import Bools, Floats, Ints
from sweeper_rl.maps.scene import Scene

FURNITURE = 0.75  # m across; what is smaller and stands free is no wall
SMOOTHING = 0.1  # m
SMALLEST_ROOM = 2.0  # m²
POCKET = 5.0  # m²; a smaller piece that no robot can enter belongs to the room around it
NO_WAY_IN = 0.36  # m
THIN_WALL = 0.2  # m

Pair = tuple[int, int]  # of pieces, the lower number first


@dataclass
class Piece:
    area: float  # m²
    width: float  # m, of the largest circle that fits in


@dataclass
class Opening:
    """Between two pieces."""

    width: float = 0.0  # m, at its widest
    length: float = 0.0  # m, in all

    def add(self, width: float, length: float) -> None:
        self.width = max(self.width, width)
        self.length += length


def split_into_rooms(scene: Scene) -> Ints:
    """[row, column] over the scene's pixels: each room's number, from 1 for the largest, and 0 for what is in none."""
    open_floor = _without_furniture(scene)
    widths = 2 * scene.resolution * ndimage.distance_transform_edt(open_floor)
    heights = -ndimage.gaussian_filter(widths, SMOOTHING / scene.resolution)
    pieces = segmentation.watershed(heights, mask=open_floor)
    rooms = _joined(pieces, widths, scene.resolution)
    return _by_size(_without_pockets(rooms, widths, scene.resolution), scene.resolution)


def _without_furniture(scene: Scene) -> Bools:
    islands = measure.label(~scene.free)
    open_floor = scene.free.copy()
    for island in measure.regionprops(islands):
        if math.hypot(*island.image.shape) * scene.resolution < FURNITURE:
            open_floor[island.slice] |= island.image
    return open_floor


def _openings(pieces: Ints, widths: Floats, resolution: float) -> dict[Pair, Opening]:
    openings: dict[Pair, Opening] = {}
    for here, there in ((np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1])):
        meet = (pieces[here] != pieces[there]) & (pieces[here] > 0) & (pieces[there] > 0)
        for one, other, width in zip(pieces[here][meet], pieces[there][meet], widths[here][meet], strict=True):
            openings.setdefault(_pair(one, other), Opening()).add(width, resolution)
    return openings


def _pair(one: int, other: int) -> Pair:
    return min(one, other), max(one, other)


def _is_a_doorway(opening: Opening, one: Piece, other: Piece) -> bool:
    """A narrow, short opening between two large pieces. The powers are fitted to robot vacuums' own rooms."""
    smaller = min(one.area, other.area)
    narrower, wider = (width + 0.1 for width in sorted((one.width, other.width)))
    openness = (opening.width + 0.1) ** 0.5 * (opening.length + 0.1) ** 0.65
    roominess = 0.8 * smaller**0.44 * narrower**0.24 / wider**0.26
    return smaller >= SMALLEST_ROOM and bool(openness <= roominess)


def _joined(labels: Ints, widths: Floats, resolution: float) -> Ints:
    numbers = np.arange(labels.max() + 1)
    areas = np.bincount(labels.ravel()) * resolution**2
    pieces = [Piece(*facts) for facts in zip(areas, ndimage.maximum(widths, labels, numbers), strict=True)]
    room_of = numbers.copy()
    openings = _openings(labels, widths, resolution)
    while True:
        widest_first = sorted(openings.items(), key=lambda entry: -entry[1].width)
        open_ways = (pair for pair, way in widest_first if not _is_a_doorway(way, pieces[pair[0]], pieces[pair[1]]))
        if not (pair := next(open_ways, None)):
            return np.asarray(room_of[labels])
        kept, gone = pair
        del openings[pair]
        pieces[kept] = Piece(pieces[kept].area + pieces[gone].area, max(pieces[kept].width, pieces[gone].width))
        room_of[room_of == gone] = kept
        for old in [old for old in openings if gone in old]:
            way = openings.pop(old)
            openings.setdefault(_pair(kept, sum(old) - gone), Opening()).add(way.width, way.length)


def _without_pockets(rooms: Ints, widths: Floats, resolution: float) -> Ints:
    """Floor that the lidar saw between chairs or under a bed joins the room that it shares most of its edge with."""
    rooms = rooms.copy()
    openings = _openings(rooms, widths, resolution)
    entered = {room for pair, way in openings.items() if way.width >= NO_WAY_IN for room in pair}
    areas = np.bincount(rooms.ravel()) * resolution**2
    is_pocket = (areas < POCKET) & ~np.isin(np.arange(len(areas)), [0, *entered])
    proper_rooms = np.where(is_pocket[rooms], 0, rooms)
    near = segmentation.expand_labels(proper_rooms, THIN_WALL / resolution)
    for pocket in measure.regionprops(np.where(is_pocket[rooms], rooms, 0)):
        votes = np.bincount(near[pocket.slice][pocket.image])[1:]
        if votes.any():
            rooms[pocket.slice][pocket.image] = 1 + votes.argmax()
    return rooms


def _by_size(rooms: Ints, resolution: float) -> Ints:
    """Specks that the lidar saw through a window are no rooms."""
    areas = np.bincount(rooms.ravel()) * resolution**2
    areas[0] = 0
    largest_first = np.argsort(-areas, kind="stable")
    kept = largest_first[areas[largest_first] >= min(SMALLEST_ROOM, areas.max())]
    numbers = np.zeros(len(areas), int)
    numbers[kept] = 1 + np.arange(len(kept))
    return np.asarray(numbers[rooms])
