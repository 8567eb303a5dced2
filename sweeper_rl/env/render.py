"""The picture that the Gymnasium environments render: one robot's job from above."""

import math

import numpy as np
from PIL import Image, ImageDraw

from sweeper_rl.core.colours import OUT_OF_REACH, ROBOT, SWEPT, TEAM, UNSWEPT, WALL
from sweeper_rl.core.types import Array
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.maps.floor import CELL, cell_mask, fine_grid

SIDE = 480  # pixels, whatever the scene's size, as a video needs
HEADING = 255, 255, 255
LITTER = 210, 30, 40
LITTER_RADIUS = 0.035  # m


def draw_from_above(env: SimEnv, slot: int, robots: int = 1) -> Array:
    """[row, column, rgb], with the map's y upwards. With more `robots`, it shows the team that begins at `slot`."""
    body = env.world.bodies[slot]
    site = env.sites[int(env.task.jobs["site"][slot])]
    free, origin = fine_grid(site.scene)
    unswept = cell_mask(env.task.tiles(env.task.grids.bits, slot))
    # Unswept cells are among the reachable ones, and those among the free ones, so the sum numbers the colours.
    kinds = free.astype(np.uint8) + cell_mask(site.floor.bits) + unswept
    floor = Image.fromarray(np.array([WALL, OUT_OF_REACH, SWEPT, UNSWEPT], np.uint8)[kinds])

    zoom = SIDE / max(floor.size)
    metre = zoom / CELL  # in pixels
    image = Image.new("RGB", (SIDE, SIDE), WALL)
    image.paste(floor.resize((round(floor.width * zoom), round(floor.height * zoom)), Image.Resampling.NEAREST))
    pen = ImageDraw.Draw(image)

    def pixel(x: float, y: float) -> tuple[float, float]:
        return (x - origin[0]) * metre, (y - origin[1]) * metre

    def disc(x: float, y: float, radius: float, colour: tuple[int, int, int]) -> None:
        pen.ellipse([pixel(x - radius, y - radius), pixel(x + radius, y + radius)], colour)

    for x, y in body["litter"][: body["litter_left"]].tolist():
        disc(x, y, LITTER_RADIUS, LITTER)
    radius = env.config.robot.radius
    poses = env.world.truth[slot : slot + robots, -1].tolist()
    for (x, y, yaw, _), colour in zip(poses, TEAM if robots > 1 else [ROBOT], strict=False):
        disc(x, y, radius, colour)
        pen.line([pixel(x, y), pixel(x + radius * math.cos(yaw), y + radius * math.sin(yaw))], HEADING, width=2)
    return np.array(image.transpose(Image.Transpose.FLIP_TOP_BOTTOM))
