"""Random furnished rooms, by the rules of the benchmark suite `rooms`."""

import math

import numpy as np

from sweeper_rl.core.types import Floats
from sweeper_rl.maps.floor import CELL
from sweeper_rl.maps.scene import Scene


def box_corners(x: float, y: float, length: float, depth: float, yaw: float) -> Floats:
    """[corner, xy], counter-clockwise."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (length / 2, depth / 2)
    return np.asarray(corners @ np.array([[cos, sin], [-sin, cos]]) + (x, y))


def random_room(rng: np.random.Generator) -> Scene:
    """Sides of 3.5 to 5 m, and 2 to 5 pieces of furniture with sides of 0.3 to 1 m, half of them rotated."""
    size = rng.uniform(3.5, 5.0, 2)
    x, y = ((np.arange(math.ceil(side / CELL) + 2) - 0.5) * CELL for side in size)
    x, y = x[None, :], y[:, None]
    free = (x > 0) & (x < size[0]) & (y > 0) & (y < size[1])
    outlines = [box_corners(size[0] / 2, size[1] / 2, size[0], size[1], 0.0)]
    for _ in range(rng.integers(2, 6)):
        length, depth = rng.uniform(0.3, 1.0, 2)
        yaw = rng.uniform(0, math.pi) if rng.random() < 0.5 else 0.0
        reach = box_corners(0.0, 0.0, length, depth, yaw).max(axis=0)
        at_x, at_y = rng.uniform(reach, size - reach)
        cos, sin = math.cos(yaw), math.sin(yaw)
        along, across = cos * (x - at_x) + sin * (y - at_y), cos * (y - at_y) - sin * (x - at_x)
        free &= (np.abs(along) > length / 2) | (np.abs(across) > depth / 2)
        outlines.append(box_corners(at_x, at_y, length, depth, yaw))
    corners = np.array(outlines)
    walls = np.stack([corners, np.roll(corners, -1, axis=1)], axis=2).reshape(-1, 2, 2)
    cropped = Scene.from_grid(free, CELL, (-CELL, -CELL))
    return Scene(cropped.free, CELL, cropped.origin, walls)
