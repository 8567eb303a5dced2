"""Floor that is partly swept already, so that training meets the last slivers of a job sooner."""

import math

import numpy as np

from sweeper_rl.core.kernel import allocating_kernel
from sweeper_rl.core.types import Array, Floats
from sweeper_rl.maps.floor import CELL, SIDE, TILE

PATCH = 2.5  # m between the middles of patches, each of which is swept in lanes of its own direction
WIDEST_SLIVER = 0.2  # share of a lane


def untouched_by_lanes(shape: tuple[int, ...], lane: float, rng: np.random.Generator) -> Array:
    """[row, column] tiles' bits, cleared where the roller has passed. Some patches are left whole."""
    count = math.ceil(shape[0] * shape[1] * (TILE / PATCH) ** 2) + 1
    middles = rng.uniform(0, shape, (count, 2))
    directions = rng.uniform(0, math.pi, count)
    spacings = lane / CELL * (1 + rng.uniform(0.07, WIDEST_SLIVER, count))
    is_swept = rng.random(count) < rng.uniform(0.5, 1)
    return _lanes(shape[0], shape[1], middles, directions, spacings, is_swept * lane / CELL)


@allocating_kernel
def _lanes(rows: int, columns: int, middles: Floats, directions: Floats, spacings: Floats, widths: Floats) -> Array:
    """A tile belongs to the patch whose middle is nearest. Spacings and widths are in cells."""
    bits = np.zeros((rows, columns), np.uint64)
    for row, column in np.ndindex(rows, columns):
        patch = 0
        nearest = np.inf
        for k in range(len(middles)):
            square = (middles[k, 0] - row) ** 2 + (middles[k, 1] - column) ** 2
            if square < nearest:
                patch = k
                nearest = square
        cos, sin = math.cos(directions[patch]) / spacings[patch], math.sin(directions[patch]) / spacings[patch]
        swept_share = widths[patch] / spacings[patch]
        for y, x in np.ndindex(SIDE, SIDE):
            lanes = cos * (column * SIDE + x) + sin * (row * SIDE + y)
            if lanes - math.floor(lanes) >= swept_share:
                bits[row, column] |= np.uint64(1) << np.uint64(y * SIDE + x)
    return bits
