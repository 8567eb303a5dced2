"""What teammates tell each other. Each message is one JSON object, and any of them may be lost or repeated."""

import base64
import zlib
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from sweeper_rl.core.teams import MAX_ROBOTS
from sweeper_rl.core.types import Array, Ints
from sweeper_rl.maps.entries import Coordinate
from sweeper_rl.maps.places import MAX_PLACES

MAX_BYTES = 20_000_000  # of a message, and of what it unpacks to; the largest floor takes 13 MB
WAYPOINTS = 16

Name = Annotated[str, Field(max_length=200)]
Number = Annotated[int, Field(ge=0, lt=2**31)]
Point = tuple[Coordinate, Coordinate]


class Precedence(NamedTuple):
    """The least goes first. A robot that makes way for another takes over its `leader`, one `level` down."""

    leader: Name
    level: int = 0


class Version(NamedTuple):
    """Of a split. The greatest holds."""

    number: Number = 0
    author: Name = ""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class DockUse(Part):
    at: Point
    ticket: Number = 0  # its place in the queue to charge; 0 if it is in none
    holds_it: bool = False  # it is on the dock, or on the last stretch to it or from it


class Message(Part):
    version: Literal[1] = 1
    name: Name
    process: Name  # tells apart two robots with one name
    job: Name  # new for each job of this robot's


class Beacon(Message):
    kind: Literal["beacon"] = "beacon"
    map: Name  # its fingerprint
    rooms: tuple[str, ...] = Field((), max_length=MAX_PLACES)
    state: Name  # as on `job_state`
    has_work: bool  # its job is unfinished
    # The jobs that it has joined, and the number up to which it has all their `Swept` messages.
    joined: dict[Name, Number] = Field({}, max_length=MAX_ROBOTS)
    split: Version = Version()
    pose: tuple[Coordinate, Coordinate, Coordinate]
    speed: float = Field(ge=-10, le=10)
    radius: float = Field(gt=0, le=2)
    way: tuple[Point, ...] = Field((), max_length=WAYPOINTS)  # where it means to drive next
    goal: Point
    precedence: Precedence
    dock: DockUse | None = None


class Swept(Message):
    """Tiles that changed after the sender's message `after`, up to its message `until`."""

    kind: Literal["swept"] = "swept"
    after: Number
    until: Number
    tiles: str
    untouched: str

    def unpack(self, tile_count: int) -> tuple[Ints, Array]:
        """Flat indices in rising order, and the bits that are left on each. Raises ValueError."""
        gaps, untouched = unpacked(self.tiles, "<u4"), unpacked(self.untouched, "<u8")
        tiles = np.cumsum(gaps, dtype=np.int64)
        if len(tiles) != len(untouched) or not gaps[1:].all() or (tiles >= tile_count).any():
            raise ValueError("its tiles are not those of this map")
        return tiles, untouched


class Split(Message):
    kind: Literal["split"] = "split"
    split: Version
    names: tuple[Name, ...] = Field(min_length=1, max_length=MAX_ROBOTS)
    owners: str  # for each tile, its owner's place among the names

    def unpack(self, tile_count: int) -> Array:
        """Raises ValueError."""
        owners = unpacked(self.owners, "u1")
        if len(owners) != tile_count or owners.max() >= len(self.names):
            raise ValueError("its split is not of this map")
        return owners


_MESSAGE: TypeAdapter[Beacon | Swept | Split] = TypeAdapter(
    Annotated[Beacon | Swept | Split, Field(discriminator="kind")]
)


def read_message(text: str) -> Beacon | Swept | Split:
    """Raises ValueError."""
    if len(text) > MAX_BYTES:
        raise ValueError("it is too long")
    return _MESSAGE.validate_json(text)


def packed(array: Array, kind: str) -> str:
    return base64.b64encode(zlib.compress(array.astype(kind).tobytes())).decode()


def unpacked(text: str, kind: str) -> Array:
    try:
        return np.frombuffer(zlib.decompressobj().decompress(base64.b64decode(text), MAX_BYTES), kind).copy()
    except zlib.error as error:
        raise ValueError(str(error)) from None
