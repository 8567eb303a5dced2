"""A job seen from above."""

import numpy as np
from PIL import Image, ImageDraw

from sweeper_rl.core.floor import CELL, cell_mask, fine_grid
from sweeper_rl.core.types import Array, Floats
from sweeper_rl.core.world import Site

WALL, OUT_OF_REACH, SWEPT, UNSWEPT = (62, 66, 76), (226, 226, 226), (205, 232, 244), (246, 176, 84)
PATH, START, PICKED, MISSED, CONTACT = (24, 78, 140), (20, 20, 20), (38, 150, 84), (210, 30, 40), (190, 0, 190)
SIDE = 800  # pixels
SMOOTHING = 2  # Pillow's lines are jagged, so draw larger and shrink


def draw_episode_picture(site: Site, unswept: Array, path: Floats, litter: Floats, missed: Floats) -> Image.Image:
    """`unswept` is the tiles' bits, and `path` is [step, (x, y, yaw, contact)]."""
    kinds = fine_grid(site.scene)[0].astype(np.uint8) + cell_mask(site.floor.bits) + cell_mask(unswept)
    rows, columns = kinds.shape
    zoom = SMOOTHING * max(SIDE, max(rows, columns)) / max(rows, columns)
    image = Image.fromarray(np.array([WALL, OUT_OF_REACH, SWEPT, UNSWEPT], np.uint8)[kinds[::-1]])
    image = image.resize((round(columns * zoom), round(rows * zoom)), Image.Resampling.NEAREST)

    def pixels(points: Floats) -> Floats:
        return np.asarray(((points[:, :2] - site.floor.origin) / CELL * (1, -1) + (0, rows)) * zoom)

    pen = ImageDraw.Draw(image)
    pen.line(pixels(path).ravel().tolist(), PATH, width=2 * SMOOTHING)
    for points, colour in ((litter, PICKED), (missed, MISSED), (path[path[:, 3] > 0], CONTACT), (path[:1], START)):
        for x, y in pixels(points):
            pen.ellipse((x - 5 * SMOOTHING, y - 5 * SMOOTHING, x + 5 * SMOOTHING, y + 5 * SMOOTHING), colour)
    return image.reduce(SMOOTHING)
