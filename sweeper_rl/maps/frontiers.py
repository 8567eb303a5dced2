"""Where the known floor leads on into unknown space that the robot might fit into."""

import math

import numpy as np
from scipy import ndimage

from sweeper_rl.core.types import Bools
from sweeper_rl.maps.floor import BORDER, TILE
from sweeper_rl.maps.live_map import LiveMap, grown

SQUARE = TILE / 2  # m; the search needs no finer grid
BEYOND_THE_BODY = 0.25  # m; floor that near to where the body would touch the unknown is a frontier too
LEAST_UNKNOWN = 0.02  # m² of places for the body's centre; less is a shadow


def find_frontiers(picture: LiveMap, radius: float) -> Bools:
    """[row, column] over the tiles of a floor on this canvas, whether or not the robot can reach them."""
    factor = round(SQUARE / picture.resolution)
    unknown = picture.unknown[::factor, ::factor]
    blocked = _any_in_squares(picture.occupied, factor)
    # Beyond the canvas all is unknown, so a map that ends right at its edge has a frontier there.
    rim = round(BORDER * TILE / SQUARE)
    unknown, blocked = np.pad(unknown, rim, constant_values=True), np.pad(blocked, rim)
    might_fit = ~_within(blocked, radius / SQUARE)

    parts, count = ndimage.label(unknown & might_fit)
    is_worth_a_look = np.bincount(parts.ravel(), minlength=count + 1) * SQUARE**2 >= LEAST_UNKNOWN
    is_worth_a_look[0] = False
    near = is_worth_a_look[parts]
    for _ in range(math.ceil((radius + BEYOND_THE_BODY) / SQUARE)):  # step by step, so never through a wall
        near = grown(near, 1) & might_fit
    return _any_in_squares(near & ~unknown, round(TILE / SQUARE))


def _any_in_squares(mask: Bools, side: int) -> Bools:
    return np.asarray(np.logical_or.reduce([mask[i::side, j::side] for i in range(side) for j in range(side)]))


def _within(mask: Bools, reach: float) -> Bools:
    return np.asarray(ndimage.distance_transform_edt(~mask) <= reach) if mask.any() else mask
