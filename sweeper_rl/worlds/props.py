"""Props: a scenario's obstacles, drops and movers, and the dock, as the tables that both simulators' kernels read."""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Floats, Record, Records

MAX_OBSTACLES = 60  # each has a bit in a 64-bit field
MAX_DROPS = 60
MAX_MOVERS = 16
OWN_CHARGE = -1.0  # for `battery`, where the scenario leaves it to chance

HEADER = np.dtype(
    [
        *[(name, "i8") for name in ("obstacles", "drops", "movers")],  # how many
        ("carry_at", "f8"),  # s; inf for never
        ("carry_to", "f8", (3,)),
        ("battery", "f8"),
        ("dock", "f8", (3,)),  # the robot's pose on its contacts
        ("has_dock", "?"),
        ("in_use", "?"),  # false for a site with no scenario and no dock
    ],
    align=True,
)
SHAPE = np.dtype(
    [
        *[(name, "i8") for name in ("first", "count")],  # its rows of `Props.corners`
        *[(name, "f8") for name in ("x", "y", "reach")],  # a circle that holds it
        *[(name, "f8") for name in ("since", "until")],
        ("low", "?"),
    ],
    align=True,
)
MOVER = np.dtype(
    [
        *[(name, "i8") for name in ("first", "count")],  # its path's rows of `Props.corners`
        *[(name, "f8") for name in ("length", "radius", "speed", "pause")],
    ]
)

# How things stand around one robot. A set of obstacles has a bit for each, by its place in the scenario.
SITUATION = np.dtype(
    [
        ("present", "i8"),  # the obstacles that are there now
        ("touched", "i8"),  # those that pressed the bumper in this step
        ("carried", "?"),  # the robot was off the floor in this step
        ("was_carried", "?"),  # in this step or an earlier one
        ("fell", "?"),  # likewise; a robot that has fallen moves no more
        ("places", "f8", (MAX_MOVERS, 2)),  # of the movers
        ("walked", "f8", (MAX_MOVERS,)),  # m since the first end of the path; beyond its length, on the way back
        ("rest", "f8", (MAX_MOVERS,)),  # s of a pause that are left
    ],
    align=True,
)


class Props(NamedTuple):
    headers: Records  # [site]
    obstacles: Records  # [site, obstacle] shapes
    drops: Records  # [site, drop] shapes
    movers: Records  # [site, mover]
    corners: Floats  # [corner, xy] of every polygon and path, end to end

    def corners_of(self, prop: Record) -> Floats:
        return self.corners[prop["first"] : prop["first"] + prop["count"]]


def no_props(sites: int) -> Props:
    shapes = np.zeros((sites, 0), SHAPE)
    return Props(np.zeros(sites, HEADER), shapes, shapes, np.zeros((sites, 0), MOVER), np.zeros((0, 2)))


@kernel
def has_bit(bits: int, place: int) -> bool:
    return bool((bits >> place) & 1)


@kernel
def is_near(shape: Record, x: float, y: float, reach: float) -> bool:
    """False only if all of the shape is further off than `reach`."""
    return bool((x - shape.x) ** 2 + (y - shape.y) ** 2 < (shape.reach + reach) ** 2)


@kernel
def edge_of(corners: Floats, shape: Record, edge: int) -> tuple[float, float, float, float]:
    """Its first end, and the way from there to its second."""
    start = shape.first + edge
    end = start + 1 if edge + 1 < shape.count else shape.first
    x, y = corners[start, 0], corners[start, 1]
    return x, y, corners[end, 0] - x, corners[end, 1] - y


@kernel
def contains(corners: Floats, shape: Record, x: float, y: float) -> bool:
    """By the even-odd rule."""
    inside = False
    if is_near(shape, x, y, 0.0):
        for edge in range(shape.count):
            from_x, from_y, dx, dy = edge_of(corners, shape, edge)
            if (from_y > y) != (from_y + dy > y) and x < from_x + (y - from_y) * dx / dy:
                inside = not inside
    return inside


@kernel
def from_outline(corners: Floats, shape: Record, x: float, y: float) -> tuple[float, float]:
    """The way to a point from the nearest place on a shape's outline."""
    best = np.inf
    best_x = best_y = 0.0
    for edge in range(shape.count):
        from_x, from_y, dx, dy = edge_of(corners, shape, edge)
        share = ((x - from_x) * dx + (y - from_y) * dy) / max(dx * dx + dy * dy, 1e-18)
        share = min(max(share, 0.0), 1.0)
        away_x, away_y = x - from_x - share * dx, y - from_y - share * dy
        if away_x * away_x + away_y * away_y < best:
            best = away_x * away_x + away_y * away_y
            best_x, best_y = away_x, away_y
    return best_x, best_y


@kernel
def distance_to(corners: Floats, shape: Record, x: float, y: float, reach: float) -> float:
    """0 inside the shape, and at most `reach`."""
    if not is_near(shape, x, y, reach):
        return reach
    if contains(corners, shape, x, y):
        return 0.0
    away_x, away_y = from_outline(corners, shape, x, y)
    return min(math.sqrt(away_x * away_x + away_y * away_y), reach)
