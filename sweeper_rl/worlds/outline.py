"""The twin's view of a scene: points along its walls, sorted into buckets, and a coarse distance field.

The nearest wall point in a sector is always visible, so a scan needs no ray casting, and no chair leg is missed.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from sweeper_rl.core.frames import SECTORS
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Floats, Ints, Record, Records
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.body import normal

SPACING = 0.02  # m between wall points, at most
BUCKET = 0.2  # m
COARSE = 0.05  # m
NOISE_LEFT, SHORTFALL = 0.4, 0.3  # the scan adapter's scatter and bias, in units of one beam's noise
HEADER = np.dtype(
    [("x", "f8"), ("y", "f8")] + [(name, "i8") for name in ("columns", "rows", "bucket", "width", "height", "pixel")]
)

# y / (|x| + |y|) rises with the bearing in each half plane, so a table on it replaces atan2.
_SLOTS = 2048
_RISE = (np.arange(_SLOTS + 1) + 0.5) / (_SLOTS / 2) - 1
_BEARING = np.concatenate([np.arctan2(_RISE, side * (1 - np.abs(_RISE))) for side in (1, -1)])
_SECTOR = (np.round(_BEARING / math.tau * SECTORS).astype(int) % SECTORS).astype(np.uint8)


class Outlines(NamedTuple):
    """Scenes of different sizes, end to end. A header gives each one's shape and offsets."""

    headers: Records
    first: Ints  # each bucket's first point, with one more entry after a scene's last bucket
    points: Floats  # [point, xy]
    field: Ints  # distance to the nearest wall point's pixel, in quarters of COARSE; bytes spare the cache


def build_outlines(scenes: Sequence[Scene]) -> Outlines:
    headers = np.zeros(len(scenes), HEADER)
    firsts, points, fields = [], [], []
    buckets_so_far = points_so_far = pixels_so_far = 0
    for index, scene in enumerate(scenes):
        columns, rows = (np.array(scene.free.shape[::-1]) * scene.resolution // BUCKET).astype(int) + 1
        along = _wall_points(scene.walls)
        column, row = np.clip((along - scene.origin) // BUCKET, 0, (columns - 1, rows - 1)).astype(int).T
        bucket = row * columns + column
        order = np.argsort(bucket, kind="stable")
        field = _coarse_field(scene, along)
        headers[index] = (*scene.origin, columns, rows, buckets_so_far, *field.shape[::-1], pixels_so_far)
        firsts.append(points_so_far + np.searchsorted(bucket[order], np.arange(rows * columns + 1)))
        points.append(along[order].astype(np.float32))
        fields.append(field.ravel())
        buckets_so_far += rows * columns + 1
        points_so_far += len(along)
        pixels_so_far += field.size
    return Outlines(headers, np.concatenate(firsts).astype(np.int32), np.concatenate(points), np.concatenate(fields))


def _wall_points(walls: Floats) -> Floats:
    spans = walls[:, 1] - walls[:, 0]
    counts = np.ceil(np.hypot(*spans.T) / SPACING).astype(int) + 1
    wall = np.repeat(np.arange(len(walls)), counts)
    share = (np.arange(counts.sum()) - (np.cumsum(counts) - counts)[wall]) / (counts[wall] - 1)
    points = (walls[wall, 0] + share[:, None] * spans[wall]).round(6)
    return np.unique(points.view(complex)).view(float).reshape(-1, 2)


def _coarse_field(scene: Scene, wall_points: Floats) -> Ints:
    shape = (np.array(scene.free.shape) * scene.resolution // COARSE).astype(int) + 1
    column, row = np.clip((wall_points - scene.origin) // COARSE, 0, shape[::-1] - 1).astype(int).T
    clear = np.ones(shape, bool)
    clear[row, column] = False
    return np.asarray(np.minimum(ndimage.distance_transform_edt(clear) * 4, 255), np.uint8)


@kernel
def _field_at(outlines: Outlines, header: Record, x: float, y: float) -> float:
    column = min(max(int((x - header.x) / COARSE), 0), header.width - 1)
    row = min(max(int((y - header.y) / COARSE), 0), header.height - 1)
    return float(outlines.field[header.pixel + row * header.width + column]) * (COARSE / 4)


@kernel
def _rows_near(header: Record, y: float, reach: float) -> range:
    low, high = math.floor((y - reach - header.y) / BUCKET), math.floor((y + reach - header.y) / BUCKET)
    return range(max(low, 0), min(high + 1, header.rows))


@kernel
def _points_near(outlines: Outlines, header: Record, row: int, x: float, y: float, reach: float) -> range:
    """The points in one row of buckets that may lie within `reach`."""
    aside = max(abs(header.y + (row + 0.5) * BUCKET - y) - BUCKET / 2, 0.0)
    half = math.sqrt(max(reach * reach - aside * aside, 0.0))
    low = min(max(math.floor((x - half - header.x) / BUCKET), 0), header.columns)
    high = min(max(math.floor((x + half - header.x) / BUCKET) + 1, 0), header.columns)
    start = header.bucket + row * header.columns
    return range(outlines.first[start + low], outlines.first[start + high])


@kernel
def nearest_wall(outlines: Outlines, site: int, x: float, y: float, reach: float) -> tuple[float, float, float]:
    """Distance to the nearest wall and the unit vector away from it, or `reach` and zeros if none is that near."""
    header = outlines.headers[site]
    best = reach * reach  # the least squared distance so far
    away_x = away_y = 0.0
    if _field_at(outlines, header, x, y) < reach + 1.5 * COARSE:
        for row in _rows_near(header, y, reach):
            for k in _points_near(outlines, header, row, x, y, reach):
                dx, dy = x - outlines.points[k, 0], y - outlines.points[k, 1]
                if dx * dx + dy * dy < best:
                    best = dx * dx + dy * dy
                    away_x, away_y = dx, dy
    if away_x == 0 and away_y == 0:
        return reach, 0.0, 0.0
    distance = math.sqrt(best)
    return distance, away_x / distance, away_y / distance


@kernel
def in_sight(outlines: Outlines, site: int, x: float, y: float, to_x: float, to_y: float) -> bool:
    header = outlines.headers[site]
    length = math.sqrt((to_x - x) ** 2 + (to_y - y) ** 2)
    along = 0.0
    while along < length - COARSE:  # a piece beside a wall may share the wall's pixel
        clear = _field_at(outlines, header, x + (to_x - x) * along / length, y + (to_y - y) * along / length)
        if clear == 0:
            return False
        along += max(clear - COARSE / 2, COARSE / 2)
    return True


@kernel
def sector_of(ahead: Any, aside: Any) -> Any:
    """Of a point in the base frame, in floats of either width."""
    rise = aside / (abs(ahead) + abs(aside) + np.float32(1e-9))
    return _SECTOR[int((rise + np.float32(1)) * np.float32(_SLOTS / 2)) + (_SLOTS + 1) * (ahead < 0)]


@kernel
def scan(outlines: Outlines, body: Record, frame: Record, cos: float, sin: float, sight: float, noise: float) -> None:
    """Fill the frame's sectors as the scan adapter would from a whole noisy scan, out to `sight`."""
    header = outlines.headers[body.site]
    ranges, hits = frame.ranges, frame.hits  # the ranges are squared until every point is seen
    x, y = np.float32(body.x), np.float32(body.y)
    c, s = np.float32(cos), np.float32(sin)
    limit = np.float32(sight * sight)
    for sector in range(SECTORS):
        ranges[sector] = limit
    for row in _rows_near(header, body.y, sight):
        for k in _points_near(outlines, header, row, body.x, body.y, sight):
            dx, dy = outlines.points[k, 0] - x, outlines.points[k, 1] - y
            ahead, aside = c * dx + s * dy, c * dy - s * dx
            square = dx * dx + dy * dy
            sector = sector_of(ahead, aside)
            if square < ranges[sector]:
                ranges[sector] = square
                hits[sector, 0], hits[sector, 1] = ahead, aside
    for sector in range(SECTORS):
        ranges[sector] = math.sqrt(ranges[sector]) if ranges[sector] < limit else np.inf
    if not noise:
        return
    for sector in range(SECTORS):
        if ranges[sector] < np.inf:
            scale = 1 + noise * (NOISE_LEFT * normal(body) - SHORTFALL) / ranges[sector]
            ranges[sector] *= scale
            hits[sector, 0] *= scale
            hits[sector, 1] *= scale
