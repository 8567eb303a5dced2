"""Whether places suit a map and a robot. Each fault is named before the robot moves."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy import ndimage

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import compose, moved
from sweeper_rl.core.types import Bools, Floats, Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.floor import CELL, SIDE, cell_mask, find_reach, tile_bits
from sweeper_rl.maps.places import Dock, Places
from sweeper_rl.maps.polygons import cells_under, is_free, pixels_under
from sweeper_rl.maps.regions import Region
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.maps.zones import Zones

ANOTHER_MAP = "so the places were drawn for another map; use that map, or draw them again"
LEAST_FLOOR = 0.25  # share of the rooms' area
TRACED = 12  # corners, from which a room that is not convex was traced along the walls
ENOUGH_CORNERS = 40
ON_A_WALL = 0.15  # m
ON_THE_WALLS = 0.6  # share of the traced corners; by chance it is under a half
AGAINST_A_WALL = 0.03  # m by which the body may overlap one on the dock, as a map is that rough
APPROACH = np.arange(0, 0.601, 0.025)  # m before the dock
SHORTEST_APPROACH = 0.25  # m
ROOM_TO_TURN = 0.02  # m around the body, at the staging pose
A_SLIVER = 0.01  # m²
WORTH_A_WORD = 0.5  # m² of a room that a zone cuts off, if that is most of it


def fitted_zones(places: Places, scene: Scene, robot: Robot) -> Zones:
    """The zones of places that suit this map and robot."""
    zones = Zones.of(places, scene)
    require_same_map(places, zones, scene)
    if places.dock:
        staging_pose(places.dock, scene, zones, robot)
    return zones


def require_same_map(places: Places, zones: Zones, scene: Scene) -> None:
    if far_off := [name for name in places.keep_out if name not in zones.shapes]:
        raise UserError(f"the zone {far_off[0]!r} lies off the map, {ANOTHER_MAP}")
    shapes = {name: places.room_shape(name) for name in places.rooms}
    under = {name: pixels_under(scene, shape) for name, shape in shapes.items() if shape.area}
    on_the_map = sum(pixels.sum() for pixels in under.values())
    floor = {name: (pixels & scene.free).sum() for name, pixels in under.items()}
    for name, shape in shapes.items():
        if not floor.get(name) and shape.area > WORTH_A_WORD:
            raise UserError(f"the room {name!r} has no floor on the map, {ANOTHER_MAP}")
    if sum(floor.values()) < LEAST_FLOOR * on_the_map:
        raise UserError(f"the rooms lie mostly off the floor, {ANOTHER_MAP}")

    traced = [name for name, shape in shapes.items() if shape.area < 0.98 * shape.convex_hull.area]
    corners = [corner for name in traced if len(places.rooms[name]) >= TRACED for corner in places.rooms[name]]
    if len(corners) >= ENOUGH_CORNERS and (_to_walls(scene, np.array(corners)) < ON_A_WALL).mean() < ON_THE_WALLS:
        raise UserError(f"the rooms' outlines do not follow the walls, {ANOTHER_MAP}")


def staging_pose(dock: Dock, scene: Scene, zones: Zones, robot: Robot) -> Pose:
    """Where the straight approach to the dock begins."""
    where = f"the dock at ({dock.x:g}, {dock.y:g})"
    lane = moved(dock.pose, np.column_stack([-APPROACH, np.zeros_like(APPROACH)]))
    to_walls = _to_walls(scene, lane) * is_free(scene, lane)
    to_zones = zones.clearance(lane, 2 * robot.radius)
    if to_zones[0] < robot.radius:
        name = zones.entered_at(dock.x, dock.y, 2 * robot.radius)
        raise UserError(f"{where} is in the keep-out zone {name!r}; move one of them")
    if to_walls[0] < robot.radius - AGAINST_A_WALL:
        raise UserError(f"{where} is in a wall or off the map; give the pose of the robot's axle on the contacts")
    is_open = np.logical_and.accumulate((to_walls >= robot.radius - AGAINST_A_WALL) & (to_zones >= robot.radius))
    is_roomy = np.minimum(to_walls, to_zones) >= robot.radius + ROOM_TO_TURN
    length = APPROACH[is_open & is_roomy].max(initial=0)
    if length < SHORTEST_APPROACH:
        raise UserError(
            f"{where} has no straight approach of {SHORTEST_APPROACH} m; check that its yaw faces the dock, "
            "and that no wall or keep-out zone is in the way"
        )
    return compose(dock.pose, (-float(length), 0.0, 0.0))


def require_out_of_zones(zones: Zones, pose: Pose, robot: Robot) -> None:
    if name := zones.entered_at(*pose[:2], robot.radius):
        raise UserError(f"the start is inside the keep-out zone {name!r}, so the robot stands still; choose another")


def require_reachable(places: Places, rooms: Sequence[str], site: Site, robot: Robot) -> None:
    """`site` has the floor that can be reached from where the robot is."""
    regions = {name: Region.of(places.room_shape(name), site.floor) for name in rooms}
    kept = {name: region.count(site.floor.bits) * CELL**2 for name, region in regions.items()}
    if rooms and site.zones:
        _require_no_cut(regions, kept, site, robot)
    for name in rooms:
        if kept[name] < A_SLIVER:
            raise UserError(f"the robot fits through no way to the room {name!r}; leave that room out")


def _require_no_cut(regions: dict[str, Region], kept: dict[str, float], site: Site, robot: Robot) -> None:
    x, y = site.floor.nodes[site.floor.room > 0][0].tolist()
    but_for_zones = find_reach(site.scene, robot, (x, y)).floor
    cells = Cells(site.floor.origin, but_for_zones.shape)
    all_bits = tile_bits(but_for_zones)
    zone_bits = np.zeros_like(all_bits)
    for shape in site.zones.shapes.values():
        zone = Region.of(shape, site.floor)
        zone_bits[zone.tiles] |= zone.bits
    for name, region in regions.items():
        lost = region.count(all_bits & ~zone_bits) * CELL**2 - kept[name]
        is_all_lost = kept[name] < A_SLIVER <= region.count(all_bits) * CELL**2
        if is_all_lost or lost > max(kept[name], WORTH_A_WORD):
            names = _zones_before(region, but_for_zones & ~cell_mask(site.floor.bits), site.zones, cells)
            raise UserError(f"the keep-out zone {names} cuts the room {name!r} off; change it, or leave that room out")


def _zones_before(room: Region, lost: Bools, zones: Zones, cells: Cells) -> str:
    """Those that lie in the same stretch of lost floor as the room."""
    parts, _ = ndimage.label(lost)
    of_the_room = parts[room.tiles.finer(SIDE)][cell_mask(room.bits)]
    largest = np.bincount(of_the_room[of_the_room > 0]).argmax()
    names = []
    for name, shape in zones.shapes.items():
        window = cells.covering(shape.bounds)
        if (parts[window][cells_under(shape.buffer(2 * CELL), cells, window)] == largest).any():
            names.append(name)
    return " or ".join(map(repr, names or zones.shapes))


def _to_walls(scene: Scene, places: Floats) -> Floats:
    """Metres from each [place, xy] to the nearest wall's face, on either side of it."""
    walls = shapely.STRtree(shapely.linestrings(scene.walls))
    return np.asarray(walls.query_nearest(shapely.points(places), return_distance=True, all_matches=False)[1])
