"""The home as the page gets it, and as one picture for Home Assistant."""

import base64
import io
import math
from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw

from sweeper_rl.core.colours import DOCK, OUT_OF_REACH, PATH, ROBOT, SWEPT_DEEP, WALL, ZONE
from sweeper_rl.core.types import Array, Pose
from sweeper_rl.dashboard.stack import Layout, Stack, Swept
from sweeper_rl.dashboard.trail import SWEEPING
from sweeper_rl.maps.polygons import middle_of

LONGEST_MASK = 2048  # pixels; a phone's canvas cannot hold much more
SIDE = 640  # pixels of the picture


def describe_home(layout: Layout) -> dict[str, Any]:
    scene, places = layout.scene, layout.places
    rooms = [
        {"name": name, "corners": corners, "middle": middle_of(places.room_shape(name))}
        for name, corners in places.rooms.items()
    ]
    zones = [
        {"name": name, "rings": _rings(shape), "is_painted": name not in places.keep_out}
        for name, shape in layout.zones.shapes.items()
    ]
    floor = _mask(scene.free * np.uint8(255), scene.resolution, scene.origin) if scene else None
    dock = places.dock.pose if places.dock else None
    live = layout.live  # whose floor also ends at unknown space, which is no wall
    walls = _mask(live.occupied * np.uint8(255), live.resolution, live.origin) if live else None
    return {"revision": layout.revision, "floor": floor, "walls": walls, "rooms": rooms, "zones": zones, "dock": dock}


def describe_swept(swept: Swept | None) -> dict[str, Any]:
    if not swept:
        return {"revision": 0, "mask": None}
    return {"revision": swept.revision, "mask": _mask(_opacity(swept), swept.resolution, swept.origin)}


def draw_picture(stack: Stack, pose: Pose | None) -> bytes | None:
    """A PNG, or None while there is no map."""
    layout, swept = stack.layout, stack.swept
    if not layout.scene:
        return None
    left, right, bottom, top = layout.scene.extent
    zoom = SIDE / max(right - left, top - bottom)
    size = math.ceil(zoom * (right - left)), math.ceil(zoom * (top - bottom))

    def pixels(points: Any) -> list[float]:
        return list(((np.array(points)[:, :2] - (left, top)) * (zoom, -zoom)).ravel().tolist())

    image = Image.new("RGB", size, OUT_OF_REACH)
    if swept:
        height, width = np.array(swept.percent.shape) * swept.resolution
        mask = Image.fromarray(_opacity(swept)[::-1]).resize((math.ceil(zoom * width), math.ceil(zoom * height)))
        x, y = pixels([(swept.origin[0], swept.origin[1] + height)])
        image.paste(SWEPT_DEEP, (round(x), round(y)), mask)
    image.paste(WALL, mask=Image.fromarray(~layout.scene.free[::-1]).convert("L").resize(size))
    pen = ImageDraw.Draw(image)
    if points := stack.trail.latest.points[:]:
        for leg in np.split(np.array(points), [k for k, point in enumerate(points) if point[2] != SWEEPING]):
            if len(leg) > 1:
                pen.line(pixels(leg), PATH)
    for shape in layout.zones.shapes.values():
        for ring in _rings(shape):
            pen.line(pixels(ring), ZONE, width=3)
    dock = layout.places.dock
    for place, colour in ((dock.pose if dock else None, DOCK), (pose, ROBOT)):
        if place:
            (x, y), radius = pixels([place]), max(zoom * stack.robot.radius, 4)
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), colour, "white")
    return _png(image)


def _opacity(swept: Swept) -> Array:
    return np.asarray(swept.percent.clip(0) * np.float32(2.55) + 0.5, np.uint8)


def _mask(opacity: Array, resolution: float, origin: tuple[float, float]) -> dict[str, Any]:
    """An image with only an alpha channel, so that the page can give it the colours of its theme."""
    alpha = Image.fromarray(opacity[::-1]).reduce(math.ceil(max(opacity.shape) / LONGEST_MASK))
    png = _png(Image.merge("LA", (Image.new("L", alpha.size), alpha)))
    rows, columns = opacity.shape
    return {"png": base64.b64encode(png).decode(), "box": [*origin, columns * resolution, rows * resolution]}


def _rings(shape: shapely.Geometry) -> list[list[list[float]]]:
    return [shapely.get_coordinates(ring).round(3).tolist() for ring in shapely.get_rings(shapely.get_parts(shape))]


def _png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()
