"""Small random homes that are hard to get about in: gaps barely wider than the body, and forests of chair legs."""

import math

import numpy as np
from PIL import Image, ImageDraw

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Floats
from sweeper_rl.maps.floor import find_reach
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.rooms import box_corners

PIXELS = 0.025, 0.05  # m
SPARE = 0.04, 0.12  # m by which a gap is wider than the body; with less, it does not count as a way
LEG = 0.03  # m
REACHABLE = 0.72  # share of the free floor, at least
TRIES = 50


def random_tight_home(rng: np.random.Generator, robot: Robot) -> Scene:
    """Two rooms of 8 to 14 m² in all. The map's pixels often shut the doorway, and then another home is drawn."""
    for _ in range(TRIES):
        scene = _furnished_rooms(rng, robot.radius)
        reach = find_reach(scene, robot)
        if reach.floor.sum() >= REACHABLE * reach.free.sum():
            break
    return scene


def _furnished_rooms(rng: np.random.Generator, radius: float) -> Scene:
    width, depth = rng.uniform((3.2, 2.5), (4.4, 3.2))

    def gap() -> float:
        return 2 * radius + rng.uniform(*SPARE)

    def slab(left: float, bottom: float, right: float, top: float) -> Floats:
        return box_corners((left + right) / 2, (bottom + top) / 2, right - left, top - bottom, 0.0)

    wall, thickness, doorway = width * rng.uniform(0.35, 0.5), rng.uniform(0.05, 0.3), gap()
    jamb = rng.uniform(0.1, depth - doorway - 0.1)
    things = [slab(wall, 0, wall + thickness, jamb), slab(wall, jamb + doorway, wall + thickness, depth)]

    aisle, bed = gap(), rng.uniform((0.3, 0.8), (0.5, 1.6))  # it stands off the wall
    things.append(slab(aisle, depth - bed[1], aisle + bed[0], depth))
    sofa = rng.uniform((0.6, 0.3), (1.0, 0.5))
    aisle = gap()
    things.append(slab(width - sofa[0], aisle, width, aisle + sofa[1]))

    for _ in range(rng.integers(2, 5)):  # chairs and tables, whose legs the body just fits between, or just not
        x, y = rng.uniform((wall + 0.7, 1.1), (width - 0.3, depth - 0.3))
        yaw, between_legs = rng.uniform(0, math.pi), gap() + LEG + rng.uniform(-0.04, 0.04, 2)
        legs = box_corners(x, y, between_legs[0], between_legs[1], yaw)
        things += [box_corners(leg_x, leg_y, LEG, LEG, yaw) for leg_x, leg_y in legs.tolist()]

    yaw = rng.uniform(0, math.pi) if rng.random() < 0.5 else 0.0
    return _drawn(slab(0, 0, width, depth), things, yaw, float(rng.choice(PIXELS)))


def _drawn(outline: Floats, things: list[Floats], yaw: float, pixel: float) -> Scene:
    """Drawn finely and then sampled, as Pillow widens a polygon by a pixel, and that would shut the gaps."""
    finer = 10
    corner = moved((0.0, 0.0, yaw), outline).min(axis=0)

    def pixels(polygon: Floats) -> Floats:
        return np.asarray((moved((0.0, 0.0, yaw), polygon) - corner) * finer / pixel)

    columns, rows = pixels(outline).max(axis=0).astype(int)
    image = Image.new("1", (columns, rows))
    pen = ImageDraw.Draw(image)
    pen.polygon(pixels(outline).ravel().tolist(), fill=1)
    for thing in things:
        pen.polygon(pixels(thing).ravel().tolist(), fill=0)
    free = np.array(image)[: rows // finer * finer, : columns // finer * finer]
    free_share = free.reshape(rows // finer, finer, -1, finer).mean(axis=(1, 3))
    return Scene.from_grid(free_share > 0.75, pixel, (0.0, 0.0))
