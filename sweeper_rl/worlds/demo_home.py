"""A generated home with rooms, a dock, a rug to keep off, and a box that is not on the map."""

from contextlib import suppress

import numpy as np
from scipy import ndimage

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.maps.cells import Cells
from sweeper_rl.maps.entries import Corners
from sweeper_rl.maps.places import Dock, Places
from sweeper_rl.maps.places_fit import staging_pose
from sweeper_rl.maps.room_outlines import room_labels, with_found_rooms
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.zones import Zones
from sweeper_rl.worlds.scenario import Scenario

NAMES = "Living room", "Kitchen", "Bedroom", "Study", "Hall", "Bathroom"  # from the largest down
RUG, BOX = (0.45, 0.3), (0.15, 0.15)  # m, half of each side
BEHIND_THE_DOCK = 0.05, 0.1  # m from the body to the wall


def furnish(scene: Scene, robot: Robot) -> tuple[Places, Scenario]:
    found = with_found_rooms(Places(), scene)
    rooms = dict(zip([*NAMES, *list(found.rooms)[len(NAMES) :]], found.rooms.values(), strict=False))
    labels, pixels = room_labels(found, scene), Cells(scene.origin, scene.free.shape, scene.resolution)
    to_walls, nearest_wall = ndimage.distance_transform_edt(scene.free, scene.resolution, return_indices=True)

    def in_the_open(room: int, half_sides: tuple[float, float]) -> Corners:
        (middle,) = pixels.centres(*np.unravel_index([np.argmax(to_walls * (labels == room))], labels.shape))
        middle -= 0, to_walls[labels == room].max() / 2.5  # out from under the room's name
        corners: Floats = middle + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half_sides
        return tuple(map(tuple, corners.round(2).tolist()))

    places = Places(rooms=rooms, keep_out={"Rug": in_the_open(1, RUG)})
    scenario = Scenario.model_validate(
        {"obstacles": {"box": {"polygon": in_the_open(2, BOX)}} if len(rooms) > 1 else {}}
    )
    zones, (least, most) = Zones.of(places, scene), np.add(BEHIND_THE_DOCK, robot.radius)
    rows, columns = np.nonzero((labels == 1) & (least <= to_walls) & (to_walls <= most))
    poses, walls = pixels.centres(rows, columns), pixels.centres(*nearest_wall[:, rows, columns])
    along = (walls - poses) @ [(0, 1), (-1, 0)]
    beside = [to_walls[pixels.holding(poses + side * along)] for side in (-3, -2, 2, 3)]
    unevenness = np.abs(beside - to_walls[rows, columns]).sum(axis=0)  # of the wall, to each side of the dock
    for index in np.argsort(unevenness, kind="stable"):
        (x, y), (dx, dy) = poses[index], walls[index] - poses[index]
        dock = Dock(x=round(x, 3), y=round(y, 3), yaw=round(np.arctan2(dy, dx), 3))
        with suppress(UserError):
            staging_pose(dock, scene, zones, robot)
            return places.model_copy(update={"dock": dock}), scenario
    raise UserError("this home has no room for a dock; give another --seed")
