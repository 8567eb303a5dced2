"""What the owner says about a home: its dock, its rooms and its keep-out zones."""

import csv
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import shapely
from pydantic import Field

from sweeper_rl.core.geometry import between
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.entries import Coordinate, Corners, Entry

MAX_PLACES = 500  # rooms, and zones
ON_THE_DOCK = 0.08, 0.35  # m and rad from the dock's pose; an estimated pose may be a few centimetres off


class Dock(Entry):
    """The robot's pose on the contacts, facing the dock."""

    x: Coordinate
    y: Coordinate
    yaw: Coordinate = 0.0

    @property
    def pose(self) -> Pose:
        return self.x, self.y, self.yaw

    def offset(self, pose: Pose) -> Pose:
        """How far a robot has gone past the contacts, how far it is to their left, and how far it is turned."""
        return between(self.pose, pose)

    def holds(self, pose: Pose) -> bool:
        ahead, aside, turned = self.offset(pose)
        metres, radians = ON_THE_DOCK
        return max(abs(ahead), abs(aside)) < metres and abs(turned) < radians


class Places(Entry):
    dock: Dock | None = None
    rooms: dict[str, Corners] = Field(default={}, max_length=MAX_PLACES)
    keep_out: dict[str, Corners] = Field(default={}, max_length=MAX_PLACES)
    keep_out_mask: Path | None = None

    def rooms_named(self, names: Iterable[str]) -> tuple[str, ...]:
        """Those rooms as the file spells them, each once. Letter case does not matter."""
        known = {plain_name(name): name for name in self.rooms}
        for name in (names := list(names)):
            if not known:
                raise UserError(f"there is no room {name!r}, as no rooms are known; give a places file that has some")
            if plain_name(name) not in known:
                raise UserError(f"there is no room {name!r}; choose from {', '.join(map(repr, self.rooms))}")
        return tuple(dict.fromkeys(known[plain_name(name)] for name in names))

    def rooms_in(self, text: str) -> tuple[str, ...]:
        """The same from text, with commas between the names. One that holds a comma goes in double quotes."""
        if plain_name(text) in map(plain_name, self.rooms):
            return self.rooms_named([text])
        is_a_list = text.strip().startswith("[") and text.strip().endswith("]")
        listed = text.strip()[1:-1] if is_a_list else text
        (names,) = csv.reader([" ".join(listed.splitlines())], skipinitialspace=True)
        return self.rooms_named(name for name in names if name.strip())

    def room_shape(self, name: str) -> shapely.Geometry:
        """An outline that was traced from pixels may touch itself, which does no harm in a room."""
        return shapely.make_valid(shapely.Polygon(self.rooms[name]))


def plain_name(name: str) -> str:
    """The same for all ways of typing one name."""
    return unicodedata.normalize("NFC", name.strip().casefold())
