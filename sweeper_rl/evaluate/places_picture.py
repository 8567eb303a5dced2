"""A home's rooms, zones and dock, seen from above."""

import colorsys

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from sweeper_rl.evaluate.picture import LARGEST, SIDE, START, Colour, Plan
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.polygons import middle_of
from sweeper_rl.maps.room_outlines import room_labels
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.zones import Zones

HUES = 24
ROOM_COLOURS: tuple[Colour, ...] = tuple(
    (round(255 * red), round(255 * green), round(255 * blue))
    for red, green, blue in (colorsys.hls_to_rgb(0.55 + 0.382 * k, 0.8, 0.6) for k in range(HUES))
)
PIXELS_PER_METRE = 50
LONGEST_LABEL = 30  # characters


def draw_places(scene: Scene, places: Places, zones: Zones) -> Image.Image:
    labels = room_labels(places, scene)
    side = round(np.clip(PIXELS_PER_METRE * scene.resolution * max(labels.shape), 1.5 * SIDE, LARGEST))
    plan = Plan(scene.origin, scene.free, scene.free & (labels > 0), side, scene.resolution)
    image = plan.image((labels - 1) % HUES, ROOM_COLOURS)
    plan.places(image, zones, places.dock)
    pen = ImageDraw.Draw(image)
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 18)  # Pillow's own has few letters
    for name in places.rooms:
        ((x, y),) = plan.pixels(np.array([middle_of(places.room_shape(name))]))
        pen.text((x, y), name[:LONGEST_LABEL], START, font, "mm", stroke_width=2, stroke_fill="white")
    return image
