"""Random homes as SLAM would map them: rooms, corridors, doorways, furniture, legs, ragged walls and speckle."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.rooms import box_corners

PIXEL = 0.05  # m
Rectangle = tuple[Floats, Floats]  # lowest and highest corner


def random_home(rng: np.random.Generator) -> Scene:
    size = rng.uniform((5.0, 4.0), (10.5, 8.0))
    rooms: list[Rectangle] = []
    walls = list(_divide((np.zeros(2), size), rooms, rng))
    clutter = rng.uniform(0.1, 1.0)
    furniture = [shape for room in rooms for shape in _furnish(room, clutter, rng)]
    outline = box_corners(size[0] / 2, size[1] / 2, size[0], size[1], 0.0)
    free = _draw(outline, walls + furniture, rng.uniform(0, math.pi) if rng.random() < 0.7 else 0.0)
    if rng.random() < 0.7:
        free = _roughen(free, rng)
    return Scene.from_grid(free, PIXEL, (0.0, 0.0))


def _divide(space: Rectangle, rooms: list[Rectangle], rng: np.random.Generator) -> Iterator[Floats]:
    """Split the long side with a wall that has a doorway, until the rooms are small enough. Yields the walls."""
    low, high = space
    axis = int(np.argmax(high - low))
    length, width = high[axis] - low[axis], high[1 - axis] - low[1 - axis]
    if length < rng.uniform(3.5, 7.5):
        rooms.append(space)
        return
    corridor = rng.random() < 0.25
    cut = low[axis] + (rng.uniform(0.9, 1.4) if corridor else length * rng.uniform(0.35, 0.65))
    gap = min(rng.uniform(0.6, 1.1) if rng.random() < 0.7 else rng.uniform(1.1, 2.5), width)
    door = low[1 - axis] + rng.uniform(0, width - gap)
    thickness = rng.uniform(0.05, 0.2)
    for start, end in ((low[1 - axis], door), (door + gap, high[1 - axis])):
        corners = box_corners(cut, (start + end) / 2, thickness, end - start, 0.0)
        yield corners[:, ::-1] if axis else corners
    first_high, second_low = high.copy(), low.copy()
    first_high[axis] = second_low[axis] = cut
    yield from _divide((low, first_high), rooms, rng)
    yield from _divide((second_low, high), rooms, rng)


def _furnish(room: Rectangle, clutter: float, rng: np.random.Generator) -> Iterator[Floats]:
    low, high = room
    area = float(np.prod(high - low))
    if min(high - low) < 1.6:
        return
    for _ in range(rng.poisson(0.2 * clutter * area)):  # cupboards, sofas and beds, against a wall
        size = np.minimum(rng.uniform((0.3, 0.3), (2.0, 0.9)), (high - low).min() / 2)
        axis = rng.integers(2)
        size = size if axis else size[::-1]
        at = rng.uniform(low + size / 2, high - size / 2)
        at[axis] = rng.choice([low[axis] + size[axis] / 2, high[axis] - size[axis] / 2])
        yield box_corners(at[0], at[1], size[0], size[1], 0.0)
    for _ in range(rng.poisson(0.2 * clutter * area)):  # things left standing about
        x, y = rng.uniform(low, high)
        length, depth = rng.uniform(0.05, 0.35, 2) * rng.choice([1, 1, 3])
        yield box_corners(x, y, length, depth, rng.uniform(0, math.pi))
    for _ in range(rng.poisson(0.06 * clutter * area)):  # a table and its chairs
        x, y = rng.uniform(low + 0.5, high - 0.5)
        yaw = rng.uniform(0, math.pi)
        length, depth = rng.uniform((0.6, 0.5), (1.6, 0.9))
        frames = [box_corners(x, y, length, depth, yaw)]
        seats = box_corners(x, y, length / 2, depth + 0.3, yaw)[rng.random(4) < 0.5]
        frames += [box_corners(seat_x, seat_y, 0.4, 0.4, yaw + rng.normal(0, 0.3)) for seat_x, seat_y in seats]
        for leg_x, leg_y in np.concatenate(frames):
            yield box_corners(leg_x, leg_y, 0.03, 0.03, yaw)


def _draw(outline: Floats, obstacles: list[Floats], yaw: float) -> Bools:
    turn = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]]) / PIXEL
    shift = 12 - (outline @ turn).min(axis=0)
    width, height = ((outline @ turn + shift).max(axis=0) + 12).astype(int)
    image = Image.new("1", (width, height))
    pen = ImageDraw.Draw(image)
    pen.polygon((outline @ turn + shift).ravel().tolist(), fill=1)
    for obstacle in obstacles:
        pen.polygon((obstacle @ turn + shift).ravel().tolist(), fill=0)
    return np.array(image)


def _roughen(free: Bools, rng: np.random.Generator) -> Bools:
    """Walls wander, their edges fray, and speckle gathers in the patches that the lidar saw badly."""

    def blobs(pixels: float) -> Floats:
        field = ndimage.gaussian_filter(rng.standard_normal(free.shape), pixels)
        return np.asarray(field / field.std())

    strength = rng.uniform(0.2, 1.0)
    bend = rng.uniform(3, 8)
    rows, columns = np.indices(free.shape)
    free = ndimage.map_coordinates(free, [rows + strength * blobs(bend), columns + strength * blobs(bend)], order=0)
    depth = ndimage.distance_transform_cdt(free, metric="taxicab")
    frayed = rng.random(free.shape) < strength * 0.35 / np.maximum(depth, 1) ** 3
    speckled = (blobs(10) > 1.4 + depth / 20) & (rng.random(free.shape) < 0.08 * strength)
    strays = rng.random(free.shape) < 0.0004 * strength
    return np.asarray(free & ~(frayed | speckled | strays))
