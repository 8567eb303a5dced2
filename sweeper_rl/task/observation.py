"""What a policy sees: a list of named parts. Every number is in the robot's own frame, and lies between -1 and 1."""

import math
from collections import namedtuple
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple, cast

import numpy as np

from sweeper_rl.config.schema import Policy
from sweeper_rl.core.arcs import ARCS
from sweeper_rl.core.frames import SECTORS
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.maps.floor import CELL, TILE, TILE_CELLS
from sweeper_rl.task.events import X, Y
from sweeper_rl.task.grid import Grid
from sweeper_rl.task.probes import PROBES

NO_FLOOR = -0.5
NEAR_AHEAD = 0.25  # share of its side by which the fine patch is shifted ahead
# For `policy.rescaled`. A learner hardly notices an input that barely changes where it matters.
AHEAD = 0.2  # share of a half turn; bearings within it take over half of the scale
CLOSE = 0.5  # m; distances within it take half of the scale
FURTHER_PIECES = 0.2  # the size of their inputs, beside the nearest piece's
BEFORE_ANY = -1.0  # a squared distance below every real one, from which to look for the nearest piece


class Part(NamedTuple):
    name: str
    size: int = 1


# A direction is (ahead, left). Litter comes nearest first.
MAP_PARTS = (
    Part("gaps", SECTORS),  # between the body and the nearest return in each lidar sector; 1 is touching
    Part("speed"),  # by wheel odometry, as a share of the limit
    Part("turn"),
    Part("veer"),  # the gyro's turn less the wheels': unequal wheels bend a straight line
    Part("coverage_left"),  # the share of the floor between here and the goal
    Part("area_left"),  # the same as an area
    Part("litter_known"),  # how many pieces were seen and are still there
    Part("litter_1_direction", 2),
    Part("litter_1_nearness"),
    Part("litter_2_direction", 2),
    Part("litter_2_nearness"),
    Part("litter_3_direction", 2),
    Part("litter_3_nearness"),
    Part("route_near_direction", 2),
    Part("route_far_direction", 2),
    Part("route_length"),
    Part("route_worth"),  # how much work lies at its end
    Part("lingered"),  # the time spent near one spot, as a share of what counts as loitering
)  # and then `map` has two patches, whose sizes are settings, and `fine` has FINE_PARTS


class Patch(NamedTuple):
    """Unswept floor around the robot, in rows from the back to the front. A row runs from right to left."""

    name: str
    rows: int
    columns: int


# For the reference robot, their samples are 5 cm, 10 cm, 35 cm and 90 cm apart.
PATCHES = (
    Patch("close_patch", 6, 12),
    Patch("near_patch", 12, 14),
    Patch("middle_patch", 11, 11),
    Patch("wide_patch", 7, 7),
)

# task/fine.py fills these. The `action_` parts are [action, probe]; task/probes.py says what a probe is.
FINE_PARTS = (
    Part("base", 11),  # the robot's size, roller, speed, turning, delay and lidar noise, and the job's goal
    Part("action_area", len(ARCS) * PROBES),  # the new floor that the probe would sweep
    Part("action_border", len(ARCS) * PROBES),  # how far it would shorten the border of the unswept floor
    Part("action_room", len(ARCS) * PROBES),  # how well it would clear the map's walls
    Part("action_gap", len(ARCS)),  # how near to them the action would lead
    *(Part(patch.name, patch.rows * patch.columns) for patch in PATCHES),
)

# task/teammates.py fills these, nearest first. Each `goal` is the end of that teammate's route.
OBSERVED_TEAMMATES = 3
TEAM_PARTS = tuple(
    Part(f"teammate_{rank}_{name}", size)
    for rank in range(1, OBSERVED_TEAMMATES + 1)
    for name, size in (("direction", 2), ("nearness", 1), ("motion_direction", 2), ("goal_direction", 2))
)

# task/frontiers.py fills this: how near the nearest frontier is in each sector, anticlockwise from straight ahead.
FRONTIER_SECTORS = 16
FRONTIER_PARTS = (Part("frontiers", FRONTIER_SECTORS),)

CLASSIC_PARTS = (
    Part("ranges", SECTORS // 2),  # the nearer of each pair of lidar sectors
    Part("speed"),
    Part("turn"),
    Part("gyro"),
    Part("battery"),
    Part("litter_1_bearing"),
    Part("litter_1_distance"),
    Part("litter_2_bearing"),
    Part("litter_2_distance"),
    Part("litter_3_bearing"),
    Part("litter_3_distance"),
)


def parts(policy: Policy) -> list[Part]:
    """The observation's parts, in order."""
    if policy.observation == "classic":
        return list(CLASSIC_PARTS)
    if policy.observation == "fine":
        return [*MAP_PARTS, *FINE_PARTS]
    if policy.observation == "team":
        return [*MAP_PARTS, *FINE_PARTS, *TEAM_PARTS]
    if policy.observation == "frontier":
        return [*MAP_PARTS, *FINE_PARTS, *FRONTIER_PARTS]
    return [*MAP_PARTS, Part("near_patch", policy.near_cells**2), Part("far_patch", policy.far_cells**2)]


def layout(policy: Policy) -> dict[str, int]:
    """Each part's size by its name, in order. Policy files carry this, to refuse a mismatch."""
    return dict(parts(policy))


def observation_size(policy: Policy) -> int:
    return sum(part.size for part in parts(policy))


def columns(policy: Policy) -> dict[str, slice]:
    """Where each part lies: `observations[:, columns(policy)["speed"]]` is every robot's speed."""
    listed = parts(policy)
    ends = accumulate(part.size for part in listed)
    return {part.name: slice(end - part.size, end) for part, end in zip(listed, ends, strict=True)}


def feature_names(policy: Policy) -> list[str]:
    """One for each number: `speed`, or `gaps[3]` in a part of several."""
    return [f"{name}[{k}]" if size > 1 else name for name, size in parts(policy) for k in range(size)]


def _starts(listed: Sequence[Part]) -> Any:
    """Each part's first column, and `end` after the last. Kernels compile a named tuple's fields in as constants."""
    names = [part.name for part in listed]
    starts = accumulate((part.size for part in listed), initial=0)
    return cast(Any, namedtuple("Starts", [*names, "end"]))(*starts)


MAP_AT = _starts(MAP_PARTS)
FINE_AT = _starts((*MAP_PARTS, *FINE_PARTS))
TEAM_AT = _starts((*MAP_PARTS, *FINE_PARTS, *TEAM_PARTS))
FRONTIER_AT = _starts((*MAP_PARTS, *FINE_PARTS, *FRONTIER_PARTS))
CLASSIC_AT = _starts(CLASSIC_PARTS)


@kernel
def _unit(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@kernel
def observe_classic(out: Floats, frame: Record, robot: Record, spec: Record) -> None:
    """Fill one robot's [feature] observation."""
    at = CLASSIC_AT
    for k in range(SECTORS // 2):
        out[at.ranges + k] = min(frame.ranges[2 * k], frame.ranges[2 * k + 1], spec.sight) / spec.sight
        if spec.rescaled:
            gap = max(out[at.ranges + k] * spec.sight - robot.radius, 0.0) / (spec.sight - robot.radius)
            out[at.ranges + k] = 0.5 - 0.75 * math.sqrt(gap)
    out[at.speed] = _unit(frame.speed / robot.max_speed)
    out[at.turn] = _unit(frame.turn / robot.max_turn)
    out[at.gyro] = _unit(frame.gyro / robot.max_turn)
    out[at.battery] = frame.battery

    square = BEFORE_ANY
    for bearing, distance in (
        (at.litter_1_bearing, at.litter_1_distance),
        (at.litter_2_bearing, at.litter_2_distance),
        (at.litter_3_bearing, at.litter_3_distance),
    ):
        square, dx, dy = _next_nearest(frame.seen_at, frame.seen, 0.0, 0.0, square)
        out[bearing] = math.atan2(dy, dx) / math.pi
        out[distance] = min(math.sqrt(square) / spec.sight, 1.0)
        if spec.rescaled:
            prominence = 1.0 if bearing == at.litter_1_bearing else FURTHER_PIECES
            out[bearing] = prominence * out[bearing] * (1 + AHEAD) / (abs(out[bearing]) + AHEAD)
            out[distance] = prominence * (1 - 2 * CLOSE / (math.sqrt(square) + CLOSE))


@kernel
def observe_map(
    out: Floats, job: Record, grid: Grid, route: Record, frame: Record, robot: Record, rules: Record, spec: Record
) -> None:
    """Fill one robot's [feature] observation. `x / (x + c)` squeezes an unbounded x below 1, with c at a half."""
    at = MAP_AT
    cos, sin = math.cos(frame.yaw), math.sin(frame.yaw)
    for k in range(SECTORS):
        gap = min(max((frame.ranges[k] - robot.radius) / (spec.sight - robot.radius), 0.0), 1.0)
        out[at.gaps + k] = 1 - 1.5 * math.sqrt(gap)  # the root spends most of the scale on the last centimetres
    out[at.speed] = _unit(frame.speed / robot.max_speed)
    out[at.turn] = _unit(frame.turn / robot.max_turn)
    out[at.veer] = _unit(4 * (frame.gyro - frame.turn) / robot.max_turn)

    coverage_left = max(rules.coverage_goal + rules.coverage_margin - job.swept / job.floor, 0.0)
    area_left = coverage_left * job.floor * CELL**2
    out[at.coverage_left] = _unit(2 * math.sqrt(coverage_left) - 1)
    out[at.area_left] = area_left / (area_left + 5)
    out[at.litter_known] = _unit(job.known / 8)

    square = BEFORE_ANY
    for direction, nearness in (
        (at.litter_1_direction, at.litter_1_nearness),
        (at.litter_2_direction, at.litter_2_nearness),
        (at.litter_3_direction, at.litter_3_nearness),
    ):
        square, dx, dy = _next_nearest(job.pieces, job.known, frame.x, frame.y, square)
        reach = math.sqrt(square) + 0.2
        out[direction + X] = (cos * dx + sin * dy) / reach
        out[direction + Y] = (cos * dy - sin * dx) / reach
        out[nearness] = 0.2 / reach

    for direction, dx, dy in (
        (at.route_near_direction, route.heading_x, route.heading_y),
        (at.route_far_direction, route.far_x, route.far_y),
    ):
        out[direction + X] = _unit(cos * dx + sin * dy)
        out[direction + Y] = _unit(cos * dy - sin * dx)
    out[at.route_length] = route.length / (route.length + 1.5)
    out[at.route_worth] = route.worth
    out[at.lingered] = min(job.lingered / rules.loiter_steps, 1.0)

    near_patch = out[at.end :]
    far_patch = near_patch[spec.near_cells**2 :]
    x, y = (frame.x - grid.x) / TILE, (frame.y - grid.y) / TILE
    _near_patch(near_patch, grid, x, y, cos * spec.near_step / TILE, sin * spec.near_step / TILE, spec.near_cells)
    _far_patch(far_patch, grid, x, y, cos * spec.far_step / TILE, sin * spec.far_step / TILE, spec.far_cells)


@kernel
def _next_nearest(points: Floats, count: int, x: float, y: float, nearer: float) -> tuple[float, float, float]:
    """Squared distance and offset of the nearest point whose squared distance is above `nearer`; inf for none."""
    best = np.inf
    best_dx, best_dy = 0.0, 0.0
    for k in range(count):
        dx, dy = points[k, X] - x, points[k, Y] - y
        square = dx * dx + dy * dy
        if nearer + 1e-9 < square < best:
            best = square
            best_dx, best_dy = dx, dy
    return best, best_dx, best_dy


@kernel
def _near_patch(out: Floats, grid: Grid, x: float, y: float, cos: float, sin: float, side: int) -> None:
    """The unswept share, interpolated so that a lane's edge shows to a centimetre. Lengths are in tiles."""
    middle = (side - 1) / 2
    last_x, last_y = grid.columns - 1.001, grid.rows - 1.001
    unswept = grid.left
    # Unsigned indices spare Numba its check for negative ones.
    next_column = np.uint64(1)
    next_row = np.uint64(grid.columns)
    for i in range(side):
        ahead = i - middle + NEAR_AHEAD * side
        for j in range(side):
            u = min(max(x - 0.5 + cos * ahead - sin * (j - middle), 0.0), last_x)
            v = min(max(y - 0.5 + sin * ahead + cos * (j - middle), 0.0), last_y)
            column, row = int(u), int(v)
            u, v = u - column, v - row
            tile = np.uint64(row * grid.columns + column)
            below = unswept[tile] * (1 - u) + unswept[tile + next_column] * u
            above = unswept[tile + next_row] * (1 - u) + unswept[tile + next_row + next_column] * u
            out[np.uint64(i * side + j)] = (below * (1 - v) + above * v) / TILE_CELLS


@kernel
def _far_patch(out: Floats, grid: Grid, x: float, y: float, cos: float, sin: float, side: int) -> None:
    """The unswept share of 3 x 3 tiles, or NO_FLOOR. Lengths are in tiles."""
    middle = (side - 1) / 2
    for i in range(side):
        for j in range(side):
            column = min(max(int(x + cos * (i - middle) - sin * (j - middle)), 0), grid.columns - 1)
            row = min(max(int(y + sin * (i - middle) + cos * (j - middle)), 0), grid.rows - 1)
            tile = np.uint64(row * grid.columns + column)
            share = grid.around[tile] / (9 * TILE_CELLS)
            out[np.uint64(i * side + j)] = share if grid.cells[tile] else NO_FLOOR
