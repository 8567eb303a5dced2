"""A places file: what the owner says about a home."""

from pathlib import Path

import numpy as np
from pydantic import Field, ValidationError

from sweeper_rl.core.geometry import between, moved
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, read_yaml
from sweeper_rl.maps.mapfile import read_map_file
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.polygons import with_walls
from sweeper_rl.worlds.scenario import Coordinate, Entry, Point
from sweeper_rl.worlds.scenario_file import NOTHING, require_simple

PLACES_VERSION = 1
MAX_PLACES = 500  # rooms, and zones


class Dock(Entry):
    """The robot's pose on the contacts."""

    x: Coordinate
    y: Coordinate
    yaw: Coordinate = 0.0

    @property
    def pose(self) -> Pose:
        return self.x, self.y, self.yaw


class Places(Entry):
    dock: Dock | None = None
    rooms: dict[str, tuple[Point, ...]] = Field(default={}, max_length=MAX_PLACES)
    keep_out: dict[str, tuple[Point, ...]] = Field(default={}, max_length=MAX_PLACES)
    keep_out_mask: Path | None = None

    def walled_off(self, scene: Scene) -> Scene:
        """The scene with the zones drawn as walls."""
        if not (self.keep_out or self.keep_out_mask):
            return scene
        fine = with_walls(scene, self.keep_out.values())
        if not self.keep_out_mask:
            return fine
        mask = read_map_file(self.keep_out_mask)
        rows, columns = np.nonzero(fine.free)
        centres = (np.column_stack([columns, rows]) + 0.5) * fine.resolution + fine.origin
        pixels = np.floor(moved(between(mask.header.origin, (0, 0, 0)), centres) / mask.header.resolution).astype(int)
        on_mask = ((pixels >= 0) & (pixels < mask.free.shape[::-1])).all(axis=1)
        free = fine.free.copy()
        free[rows[on_mask], columns[on_mask]] = mask.free[pixels[on_mask, 1], pixels[on_mask, 0]]
        return Scene(free, fine.resolution, fine.origin)


def load_places(path: str | Path) -> Places:
    path = Path(path).expanduser()
    content = read_yaml(path, "places")
    if "version" not in content:
        raise UserError(f"places {path} has no version; add the line `version: {PLACES_VERSION}`")
    check_version(content.pop("version"), PLACES_VERSION, path)
    content = {key: value for key, value in content.items() if value not in NOTHING}
    if isinstance(mask := content.get("keep_out_mask"), str):
        content["keep_out_mask"] = path.parent / Path(mask).expanduser()
    try:
        places = Places.model_validate(content)
        for name, polygon in places.keep_out.items():
            require_simple(polygon, f"keep_out.{name}")
    except ValidationError as error:
        first = error.errors()[0]
        entry = ".".join(part for part in first["loc"] if isinstance(part, str))
        if first["type"] == "extra_forbidden":
            raise UserError(f"places {path}: unknown key {entry}; use one of: {_known(entry)}") from None
        raise UserError(f"places {path}: {entry}: {first['msg'].split(', unable to')[0]}; correct it") from None
    except UserError as error:
        raise UserError(f"places {path}: {error}") from None
    return places


def _known(entry: str) -> str:
    return ", ".join((Dock if entry.startswith("dock.") else Places).model_fields)
