"""A scenario: how a simulated home differs from its map. Only the simulator knows it."""

import math
from typing import Annotated

from pydantic import Field, InstanceOf, model_validator

from sweeper_rl.config.section import Real
from sweeper_rl.maps.entries import Coordinate, Entry, Point
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.props import MAX_DROPS, MAX_MOVERS, MAX_OBSTACLES

MAX_CORNERS = 200  # of a polygon or a path

Seconds = Annotated[Real, Field(ge=0)]
Polygon = Annotated[tuple[Point, ...], Field(min_length=3, max_length=MAX_CORNERS)]


class Obstacle(Entry):
    polygon: Polygon
    since: Seconds = Field(default=0.0, alias="from")
    until: Seconds | None = None  # None: it stays
    low: bool = False  # under the lidar, so that only the bumper finds it

    @model_validator(mode="after")
    def _times_in_order(self) -> "Obstacle":
        if self.leaves <= self.since:
            raise ValueError("`until` should be later than `from`")
        return self

    @property
    def leaves(self) -> float:
        return math.inf if self.until is None else self.until

    @property
    def is_permanent(self) -> bool:
        return self.since == 0 and self.until is None

    def is_due(self, seconds: float) -> bool:
        return self.since <= seconds < self.leaves


class Mover(Entry):
    """A person or a pet. It walks its path to and fro, and pauses at each end."""

    path: tuple[Point, ...] = Field(min_length=1, max_length=MAX_CORNERS)
    radius: Real = Field(default=0.2, ge=0.02, le=1)
    speed: Real = Field(default=0.5, ge=0, le=3)
    pause: Seconds = 0.0


class Carry(Entry):
    at: Seconds
    to: tuple[Coordinate, Coordinate, Coordinate]


class Scenario(Entry):
    true_map: InstanceOf[Scene] | None = None  # the walls and furniture as they really are
    obstacles: dict[str, Obstacle] = Field(default={}, max_length=MAX_OBSTACLES)
    drops: dict[str, Polygon] = Field(default={}, max_length=MAX_DROPS)
    movers: dict[str, Mover] = Field(default={}, max_length=MAX_MOVERS)
    carry: Carry | None = None
    battery: Annotated[Real, Field(ge=0, le=1)] | None = None  # the charge at the start

    def lasting_polygons(self) -> list[Polygon]:
        """What takes floor away for the whole job."""
        permanent = [obstacle.polygon for obstacle in self.obstacles.values() if obstacle.is_permanent]
        return [*permanent, *self.drops.values()]
