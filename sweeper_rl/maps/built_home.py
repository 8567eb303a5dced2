"""What a first job leaves for the next: the map that it built, its rooms, and the dock."""

import math
from contextlib import suppress

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import wrap
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.places import Dock, Places
from sweeper_rl.maps.places_fit import staging_pose
from sweeper_rl.maps.room_outlines import with_found_rooms
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.zones import NO_ZONES

TURNS = 0.0, math.pi, math.pi / 2, -math.pi / 2


def found_places(scene: Scene, start: Pose, robot: Robot) -> Places:
    return with_found_rooms(Places(dock=_dock_at(start, scene, robot)), scene)


def _dock_at(start: Pose, scene: Scene, robot: Robot) -> Dock | None:
    """A robot that was put down with its back to a wall could not return that way, so its dock is turned."""
    x, y, yaw = start
    for turn in TURNS:
        dock = Dock(x=round(x, 3), y=round(y, 3), yaw=round(wrap(yaw + turn), 3))
        with suppress(UserError):
            staging_pose(dock, scene, NO_ZONES, robot)
            return dock
    return None
