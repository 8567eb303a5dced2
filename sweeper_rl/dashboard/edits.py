"""The changes that the page can make to a home's places. Each takes places, and gives new ones."""

from collections.abc import Mapping
from typing import Annotated

import shapely
from pydantic import Field, StringConstraints
from shapely import ops

from sweeper_rl.errors import UserError
from sweeper_rl.maps.entries import Corners, Entry, Point
from sweeper_rl.maps.places import Dock, Places, plain_name
from sweeper_rl.maps.polygons import corners_of

MOST_CORNERS = 200
WALL = 0.4  # m; rooms that are no further apart are neighbours
SMALLEST_PART = 0.25  # m²
OVERSHOOTS = 0.3, 1.0, 3.0, 200.0  # m by which a cut is drawn on past its ends, until it parts the room

Name = Annotated[str, StringConstraints(strip_whitespace=True)]


class Edit(Entry):
    def applied_to(self, places: Places) -> Places:
        raise NotImplementedError


class AddZone(Edit):
    name: Name
    corners: Corners = Field(min_length=3, max_length=MOST_CORNERS)

    def applied_to(self, places: Places) -> Places:
        _require_unused(self.name, places.keep_out, "zone")
        return places.model_copy(update={"keep_out": places.keep_out | {self.name: self.corners}})


class DeleteZone(Edit):
    name: Name

    def applied_to(self, places: Places) -> Places:
        kept = {name: zone for name, zone in places.keep_out.items() if plain_name(name) != plain_name(self.name)}
        if kept == places.keep_out:
            raise UserError(f"there is no zone {self.name!r}; it may have been deleted already")
        return places.model_copy(update={"keep_out": kept})


class PlaceDock(Edit, Dock):
    def applied_to(self, places: Places) -> Places:
        return places.model_copy(update={"dock": Dock(x=self.x, y=self.y, yaw=self.yaw)})


class RenameRoom(Edit):
    room: Name
    name: Name

    def applied_to(self, places: Places) -> Places:
        (room,) = places.rooms_named([self.room])
        _require_unused(self.name, _without(places.rooms, room), "room")
        rooms = {self.name if name == room else name: corners for name, corners in places.rooms.items()}
        return places.model_copy(update={"rooms": rooms})


class MergeRooms(Edit):
    """The first keeps its name."""

    rooms: tuple[Name, Name]

    def applied_to(self, places: Places) -> Places:
        names = places.rooms_named(self.rooms)
        if len(names) < 2:
            raise UserError("a room cannot be merged with itself; choose two")
        both = shapely.union_all([places.room_shape(name).buffer(0) for name in names])
        closed = both.buffer(WALL / 2, join_style="mitre").buffer(-WALL / 2, join_style="mitre").union(both)
        others = shapely.union_all([places.room_shape(name).buffer(0) for name in places.rooms if name not in names])
        parts = _parts(closed.difference(others).union(both))
        if len(parts) != 1:
            raise UserError(f"{names[0]!r} and {names[1]!r} do not touch; merge only neighbours")
        rooms = _without(places.rooms, names[1]) | {names[0]: corners_of(parts[0].simplify(0.005))}
        return places.model_copy(update={"rooms": rooms})


class SplitRoom(Edit):
    """The larger part keeps its name, and the other gets `name`."""

    room: Name
    line: tuple[Point, Point]
    name: Name

    def applied_to(self, places: Places) -> Places:
        (room,) = places.rooms_named([self.room])
        _require_unused(self.name, places.rooms, "room")
        larger, smaller = self._halves(places.room_shape(room).buffer(0))
        rooms = places.rooms | {room: corners_of(larger), self.name: corners_of(smaller)}
        return places.model_copy(update={"rooms": rooms})

    def _halves(self, shape: shapely.Geometry) -> list[shapely.Polygon]:
        start, end = (complex(*point) for point in self.line)
        if abs(end - start) < 0.01:
            raise UserError("the line has no length; give two different points")
        along = (end - start) / abs(end - start)
        for overshoot in OVERSHOOTS:
            ends = start - overshoot * along, end + overshoot * along
            parts = _parts(ops.split(shape, shapely.LineString([(point.real, point.imag) for point in ends])))
            if len(parts) == 2:
                return parts
            if len(parts) > 2:
                raise UserError(f"the line cuts {self.room!r} into {len(parts)} parts; draw it so that it makes two")
        raise UserError(f"the line does not part {self.room!r}; draw it across the room")


EDITS: dict[str, type[Edit]] = {
    "add_zone": AddZone,
    "delete_zone": DeleteZone,
    "place_dock": PlaceDock,
    "rename_room": RenameRoom,
    "merge_rooms": MergeRooms,
    "split_room": SplitRoom,
}


def _parts(shape: shapely.Geometry) -> list[shapely.Polygon]:
    """The largest first. A scrap joins the first part that it shares an edge with."""
    pieces = sorted(shapely.get_parts(shape), key=lambda piece: -piece.area)
    parts = [piece for piece in pieces if piece.area >= SMALLEST_PART]
    for scrap in pieces[len(parts) :]:
        for index, part in enumerate(parts):
            if isinstance(joined := part.union(scrap), shapely.Polygon):
                parts[index] = joined
                break
    return parts


def _without(rooms: Mapping[str, Corners], room: str) -> dict[str, Corners]:
    return {name: corners for name, corners in rooms.items() if name != room}


def _require_unused(name: str, named: Mapping[str, Corners], kind: str) -> None:
    if not name:
        raise UserError(f"the {kind} needs a name; give it one")
    if plain_name(name) in map(plain_name, named):
        raise UserError(f"there is a {kind} named {name!r} already; choose another name")
