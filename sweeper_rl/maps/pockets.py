"""The mapped floor that obstacles cut off from the robot: a room behind a shut door, or a sofa's inside."""

from dataclasses import fields
from enum import IntEnum

import numpy as np
from scipy import ndimage

from sweeper_rl.core.types import Array, Bools, Ints
from sweeper_rl.maps.floor import CELL, TILE, Floor
from sweeper_rl.maps.layers import LayeredMap

ENCLOSED = 0.4  # share of a pocket's rim; where obstacles make up more, they are the faces of one thing
LARGEST_THING = 4.0  # m²
SMALLEST_ROOM = 0.3  # m²; less is not worth coming back for


class CutOff(IntEnum):
    """Why a tile of the mapped floor cannot be reached now."""

    NOT = 0
    BLOCKED = 1  # something is in the way, so the tile is put off
    COVERED = 2  # something stands on it


def with_floor_behind(floor: Floor, earlier: Floor, blocked: Bools) -> Floor:
    """`floor`, but with the earlier one on the blocked tiles. A job with no map has only that to remember a room by."""
    if not blocked.any():
        return floor
    arrays = {field.name: getattr(floor, field.name).copy() for field in fields(Floor)[1:]}
    for name, array in arrays.items():
        array[blocked] = getattr(earlier, name)[blocked]
    return Floor(floor.origin, **arrays)


def find_cut_off(layers: LayeredMap, mapped: Floor, regions: Ints, own: int, visited: Bools, needed: float) -> Array:
    """[row, column] over tiles. `regions` numbers the connected cells where the body has the `needed` room."""
    cut_off = np.zeros(mapped.bits.shape, np.uint8)
    drivable = mapped.room > 0
    nodes = mapped.nodes[drivable]
    labels = np.zeros(mapped.bits.shape, int)
    labels[drivable] = regions[layers.cells.holding(nodes)]
    by_an_obstacle = np.zeros(mapped.bits.shape, bool)
    by_an_obstacle[drivable] = layers.obstacles.clearance_at(nodes) < needed + 1.5 * TILE

    swept_from = labels.ravel()[mapped.anchor]
    for label in set(labels[by_an_obstacle].tolist()) - {0, own}:
        pocket, floor = labels == label, swept_from == label
        rim = pocket & ~ndimage.binary_erosion(pocket)
        area = mapped.cells[floor].sum() * CELL**2
        is_a_thing = not visited[label] and area < LARGEST_THING and by_an_obstacle[rim].mean() > ENCLOSED
        cut_off[floor] = CutOff.COVERED if is_a_thing or area < SMALLEST_ROOM else CutOff.BLOCKED
    return cut_off
