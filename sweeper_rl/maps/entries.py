"""What the files that describe a home are made of: places and scenarios."""

from typing import Annotated

import shapely
from pydantic import BaseModel, ConfigDict, Field

from sweeper_rl.config.section import Real
from sweeper_rl.errors import UserError

FARTHEST = 1e7  # m from the map frame's origin, which leaves room for UTM coordinates
NOTHING = "", "~", "null"  # how YAML leaves a key without a value

Coordinate = Annotated[Real, Field(ge=-FARTHEST, le=FARTHEST)]
Point = tuple[Coordinate, Coordinate]
Corners = tuple[Point, ...]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def require_area(polygon: Corners, entry: str) -> None:
    if not shapely.MultiPoint(polygon).convex_hull.area:
        raise UserError(f"{entry}: the polygon has no area; give corners that are not on one line")


def require_simple(polygon: Corners, entry: str) -> None:
    require_area(polygon, entry)
    if not shapely.Polygon(polygon).is_valid:
        raise UserError(f"{entry}: the polygon crosses itself; list its corners in order around it")
