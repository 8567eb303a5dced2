"""What a first job leaves for the next: the map that it built, its rooms, and the dock."""

import math
from contextlib import suppress
from pathlib import Path

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import wrap
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.maps.mapfile import save_live_map
from sweeper_rl.maps.places import Dock, Places
from sweeper_rl.maps.places_file import save_places
from sweeper_rl.maps.places_fit import staging_pose
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.zones import NO_ZONES

MAP_FILE, PLACES_FILE = "map.yaml", "places.yaml"
PARTIAL_NOTE = "partial.txt"  # lies beside a map until its job has explored all that it may
TURNS = 0.0, math.pi, math.pi / 2, -math.pi / 2


class BuiltHome:
    """It replaces only the files that it wrote itself, and none once the owner has edited one."""

    def __init__(self, folder: Path, robot: Robot, prefix: str = "") -> None:
        self.folder, self._robot = folder, robot
        self.map_file, self.places_file = folder / (prefix + MAP_FILE), folder / (prefix + PLACES_FILE)
        self._image = self.map_file.with_suffix(".png")
        self._written: list[int | None] = [None] * 3

    def save(self, live: LiveMap, start: Pose, with_rooms: bool = True, is_partial: bool = False) -> None:
        if self._dates() != self._written:
            raise UserError("it holds a map or places that this job did not write, and they stay as they are")
        built = live.without_islands(*start[:2])
        scene = built.scene()
        places = Places(dock=_dock_at(start, scene, self._robot))
        if with_rooms:
            from sweeper_rl.maps.room_outlines import with_found_rooms  # its libraries would weigh on a running node

            places = with_found_rooms(places, scene)
        self.folder.mkdir(parents=True, exist_ok=True)
        note = self.folder / PARTIAL_NOTE
        if is_partial:
            note.write_text("The job that built this map had not finished exploring.\n", encoding="utf-8")
        try:
            self._save_map(built)
            save_places(places, self.places_file)
        finally:
            self._written = self._dates()
        if not is_partial:
            note.unlink(missing_ok=True)

    def _save_map(self, built: LiveMap) -> None:
        """By way of a spare image, so that the YAML names a whole image of its own origin whenever power fails."""
        spare = self._image.with_suffix(".spare.png")
        for image in (spare, self._image):
            save_live_map(built, self.map_file, image)
        spare.unlink()

    def _dates(self) -> list[int | None]:
        files = self.map_file, self._image, self.places_file
        return [file.stat().st_mtime_ns if file.exists() else None for file in files]


def _dock_at(start: Pose, scene: Scene, robot: Robot) -> Dock | None:
    """A robot that was put down with its back to a wall could not return that way, so its dock is turned."""
    x, y, yaw = start
    for turn in TURNS:
        dock = Dock(x=round(x, 3), y=round(y, 3), yaw=round(wrap(yaw + turn), 3))
        with suppress(UserError):
            staging_pose(dock, scene, NO_ZONES, robot)
            return dock
    return None
