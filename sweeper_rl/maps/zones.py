"""Keep-out zones as shapes on the map, whether the owner drew polygons or painted Nav2's mask."""

import zlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree
from shapely import affinity

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.errors import UserError
from sweeper_rl.maps.mapfile import read_mask_file
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.polygons import is_free, shape_of_pixels, with_walls
from sweeper_rl.maps.scene import Scene

MASK = "keep_out_mask"  # the name of the zone that a mask gives
INSIDE = 0.05  # m by which the body must overlap a zone to be in it, and not just at its edge with a rough pose
SPACING = 0.01  # m between the points of an outline
NEAR_THE_MAP = 2.0  # m; the robot never gets further off it
WALL_DEPTH = 0.1  # m
COPIED = 0.5  # share of the map's wall faces, from which a mask that has them too was painted over a copy of the map
MAX_MASK_CORNERS = 50_000


class Zones:
    def __init__(self, shapes: Mapping[str, shapely.Geometry]) -> None:
        self.shapes = {name: shape for name, shape in shapes.items() if not shape.is_empty}
        self._parts = shapely.STRtree(shapely.get_parts(list(self.shapes.values()) or None))

    @classmethod
    def of(cls, places: Places, scene: Scene) -> "Zones":
        shapes = {name: shapely.Polygon(corners) for name, corners in places.keep_out.items()}
        if places.keep_out_mask:
            shapes[MASK] = _painted(places.keep_out_mask, scene).union(shapes.get(MASK, shapely.Polygon()))
        left, right, bottom, top = scene.extent
        nearby = shapely.box(left, bottom, right, top).buffer(NEAR_THE_MAP, join_style="mitre")
        return cls({name: shape.intersection(nearby) for name, shape in shapes.items()})

    def __bool__(self) -> bool:
        return bool(self.shapes)

    @cached_property
    def fingerprint(self) -> int:
        """The same in every process that has the same zones."""
        return zlib.crc32(b"".join(shape.wkb for shape in self.shapes.values()))

    def walled_off(self, scene: Scene) -> Scene:
        """The scene with the zones drawn as walls."""
        return with_walls(scene, self.shapes.values()) if self else scene

    def clearance(self, places: Floats, reach: float) -> Floats:
        """Metres from each [place, xy] to the nearest zone, and at most `reach`."""
        metres = np.full(len(places), reach)
        (near, _), distances = self._parts.query_nearest(shapely.points(places), reach, return_distance=True)
        metres[near] = distances
        return metres

    def entered_at(self, x: float, y: float, radius: float) -> str:
        """The name of a zone that a body at this place is in, or nothing."""
        reach = max(radius - INSIDE, SPACING)
        if not self or self.clearance(np.array([(x, y)]), reach)[0] >= reach:
            return ""
        return min(self.shapes, key=lambda name: self.shapes[name].distance(shapely.Point(x, y)))

    def outline_near(self, x: float, y: float, reach: float) -> Floats:
        """[point, xy] on the zones' edges."""
        return np.asarray(self._outline.data[self._outline.query_ball_point((x, y), reach)])

    @cached_property
    def _outline(self) -> KDTree:
        return KDTree(shapely.get_coordinates(shapely.segmentize(self._parts.geometries, SPACING)))


NO_ZONES = Zones({})


def _painted(path: Path, scene: Scene) -> shapely.Geometry:
    """The pixels that Nav2's keep-out filter forbids. People paint them over a copy of the map, walls and all."""
    mask = read_mask_file(path)
    painted = mask.occupied
    if not painted.any():
        return shapely.Polygon()
    (box,) = ndimage.find_objects(painted.astype(np.uint8))
    painted = painted[box]
    first_pixel = np.array([box[1].start, box[0].start])
    corners = np.moveaxis(np.indices(painted.shape, np.float32)[::-1], 0, -1) + first_pixel
    centres = moved(mask.origin, (corners.reshape(-1, 2) + 0.5) * mask.resolution)
    on_floor = is_free(scene, centres).reshape(painted.shape)
    if _has_the_walls(painted, on_floor):
        painted = painted & ~_wall_faces(on_floor, depth=max(round(WALL_DEPTH / mask.resolution), 1))

    shape = shape_of_pixels(painted, MAX_MASK_CORNERS)
    if shape is None:
        raise UserError(f"the mask {path} has over {MAX_MASK_CORNERS:,} corners; paint plain areas on a white image")
    shape = affinity.scale(affinity.translate(shape, *first_pixel), mask.resolution, mask.resolution, origin=(0, 0))
    x, y, yaw = mask.origin
    return affinity.translate(affinity.rotate(shape, yaw, origin=(0, 0), use_radians=True), x, y)


def _has_the_walls(painted: Bools, on_floor: Bools) -> bool:
    """A zone that is merely painted across a wall covers the floor beside it too."""
    faces = _wall_faces(on_floor, depth=1)
    bare_faces = faces & ndimage.maximum_filter(on_floor & ~painted, 3)
    return bool((painted & bare_faces).sum() > COPIED * faces.sum())


def _wall_faces(on_floor: Bools, depth: int) -> Bools:
    """`depth` is in pixels."""
    return np.asarray(ndimage.maximum_filter(on_floor, 2 * depth + 1) & ~on_floor)
