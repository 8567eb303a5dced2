"""Telling furniture from walls on a map, so that a drawn scenario can move a piece."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy import ndimage

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.scene import Scene

SOLID = 0.75  # m; what a disc of this radius fits into is the building, or the world outside it
THINNEST = 0.25  # m; anything thinner is a wall or a leg
RING = 0.1  # m around a piece, in which the floor beside it is looked for
LEAST_SIDE_SHARE = 0.1  # of that floor, for a part of it to count as a side of its own
TRIES = 20


class Piece(NamedTuple):
    scene: Scene  # without it
    sides: Floats  # m


def take_piece(scene: Scene, sides: tuple[float, float], rng: np.random.Generator) -> Piece | None:
    """Erase a random piece, or a part of a larger one. `sides` are the least and most that a piece measures."""
    pieces, count = ndimage.label(_furniture(scene))
    for label in (rng.permutation(count) + 1)[:TRIES]:
        part = _at_most(pieces == label, round(sides[1] / scene.resolution), rng)
        if _has_floor_on_one_side(part, scene):
            fringe = ndimage.binary_dilation(part, np.ones((3, 3), bool))
            without = Scene.from_grid(scene.free | fringe, scene.resolution, scene.origin)
            return Piece(without, np.clip(_sides(part) * scene.resolution, *sides))
    return None


def _furniture(scene: Scene) -> Bools:
    margin = round(2 * SOLID / scene.resolution)
    blocked = np.pad(~scene.free, margin, constant_values=True)
    building = _opened(blocked, SOLID / scene.resolution)
    return _opened(blocked & ~building, THINNEST / 2 / scene.resolution)[margin:-margin, margin:-margin]


def _opened(mask: Bools, radius: float) -> Bools:
    """What a disc can cover while it stays inside the mask. The radius is in pixels."""
    centres = ndimage.distance_transform_edt(mask) > radius
    if not centres.any():
        return np.asarray(centres)
    return np.asarray(ndimage.distance_transform_edt(~centres) <= radius)


def _at_most(piece: Bools, side: int, rng: np.random.Generator) -> Bools:
    """A piece whole, or a square of this many pixels from one of its corners."""
    (box,) = ndimage.find_objects(piece.astype(np.uint8))
    window = tuple(
        slice(span.start, span.start + side) if rng.random() < 0.5 else slice(max(span.stop - side, 0), span.stop)
        for span in box
    )
    part = np.zeros_like(piece)
    part[window] = piece[window]
    return part


def _has_floor_on_one_side(part: Bools, scene: Scene) -> bool:
    """With floor on two separate sides it is a thick wall, and taking it away would open a new doorway."""
    if np.count_nonzero(part) * scene.resolution**2 < THINNEST**2:
        return False
    ring = ndimage.binary_dilation(part, np.ones((3, 3), bool), max(round(RING / scene.resolution), 2)) & scene.free
    sides, _ = ndimage.label(ring, np.ones((3, 3), bool))
    sizes = np.bincount(sides[ring])
    return bool(np.count_nonzero(sizes > LEAST_SIDE_SHARE * sizes.sum()) == 1)


def _sides(part: Bools) -> Floats:
    """Of the smallest rectangle around it, in pixels."""
    rectangle = shapely.MultiPoint(np.argwhere(part)).buffer(0.5).minimum_rotated_rectangle
    return np.asarray(np.linalg.norm(np.diff(rectangle.exterior.coords[:3], axis=0), axis=1))
