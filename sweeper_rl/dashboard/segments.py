"""Numbers for rooms. Home Assistant ties its areas to them, so a room keeps its number even when it is renamed."""

import logging
from collections.abc import Callable
from pathlib import Path

import shapely
from pydantic import BaseModel, ValidationError

from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, replacing
from sweeper_rl.maps.places import Places, plain_name
from sweeper_rl.maps.polygons import middle_of

SEGMENTS_VERSION = 1

log = logging.getLogger(__name__)


class Segment(BaseModel):
    name: str
    middle: tuple[float, float]


class Segments(BaseModel):
    """It remembers rooms that have gone, so that no number is used twice."""

    version: int = SEGMENTS_VERSION
    known: dict[int, Segment] = {}

    def number(self, places: Places) -> dict[str, str]:
        """The rooms' names by their numbers."""
        shapes = {name: places.room_shape(name) for name in places.rooms}

        def is_in_place(name: str, segment: Segment) -> bool:
            return bool(shapes[name].contains(shapely.Point(segment.middle)))

        def is_unchanged(name: str, segment: Segment) -> bool:
            return is_in_place(name, segment) and has_the_name(name, segment)

        def has_the_name(name: str, segment: Segment) -> bool:
            return plain_name(name) == plain_name(segment.name)

        numbers: dict[str, int] = {}
        for matches in (is_unchanged, has_the_name, is_in_place):
            self._match(list(shapes), matches, numbers)
        for name, shape in shapes.items():
            numbers.setdefault(name, max(self.known, default=0) + 1)
            self.known[numbers[name]] = Segment(name=name, middle=middle_of(shape))
        return {str(numbers[name]): name for name in shapes}

    def _match(self, names: list[str], matches: Callable[[str, Segment], bool], numbers: dict[str, int]) -> None:
        for number, segment in self.known.items():
            if number not in numbers.values():
                if name := next((x for x in names if x not in numbers and matches(x, segment)), None):
                    numbers[name] = number


def numbered_rooms(places: Places, path: Path) -> dict[str, str]:
    """By the numbers in that file, which it brings up to date. A wrong number could clean the wrong room."""
    try:
        segments = Segments.model_validate_json(path.read_bytes()) if path.exists() else Segments()
        check_version(segments.version, SEGMENTS_VERSION, path)
        rooms = segments.number(places)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_text(segments.model_dump_json(indent=1), encoding="utf-8")
    except (OSError, ValidationError, UserError):
        log.warning("Home Assistant gets no rooms, as their numbers cannot be kept in %s; mend or delete it", path)
        return {}
    return rooms
