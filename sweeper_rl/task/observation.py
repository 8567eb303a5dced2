"""What a policy sees. Every number is in the robot's own frame, and lies between -1 and 1."""

import math

import numpy as np

from sweeper_rl.config.schema import Policy
from sweeper_rl.core.frames import SECTORS
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Floats, Record
from sweeper_rl.maps.floor import CELL, TILE, TILE_CELLS
from sweeper_rl.task.events import X, Y
from sweeper_rl.task.grid import Grid

PIECES = 3
NO_FLOOR = -0.5
NEAR_AHEAD = 0.25  # share of its side by which the fine patch is shifted ahead


def layout(policy: Policy) -> dict[str, int]:
    """The observation's parts in order, with their sizes. Policy files carry this, to refuse a mismatch."""
    if policy.observation == "classic":
        return {"ranges": SECTORS // 2, "speed_turn_gyro_battery": 4, "litter_bearing_distance": 2 * PIECES}
    return {
        "gaps": SECTORS,
        "speed_turn_veer": 3,
        "coverage_area_litter_left": 3,
        "litter_direction_nearness": 3 * PIECES,
        "route_near_far_length_worth_lingered": 7,
        "near_patch": policy.near_cells**2,
        "far_patch": policy.far_cells**2,
    }


def observation_size(policy: Policy) -> int:
    return sum(layout(policy).values())


@kernel
def _unit(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@kernel
def observe_classic(out: Floats, frame: Record, robot: Record, spec: Record) -> None:
    half = SECTORS // 2
    for k in range(half):
        out[k] = min(frame.ranges[2 * k], frame.ranges[2 * k + 1], spec.sight) / spec.sight
    out[half], out[half + 1] = _unit(frame.speed / robot.max_speed), _unit(frame.turn / robot.max_turn)
    out[half + 2], out[half + 3] = _unit(frame.gyro / robot.max_turn), frame.battery
    nearer = -1.0
    for at in range(half + 4, len(out), 2):
        nearer, dx, dy = _next_nearest(frame.seen_at, frame.seen, 0.0, 0.0, nearer)
        out[at], out[at + 1] = math.atan2(dy, dx) / math.pi, min(math.sqrt(nearer) / spec.sight, 1.0)


@kernel
def observe_map(
    out: Floats, job: Record, grid: Grid, route: Record, frame: Record, robot: Record, rules: Record, spec: Record
) -> None:
    cos, sin = math.cos(frame.yaw), math.sin(frame.yaw)
    for k in range(SECTORS):  # the root spends most of the scale on the last centimetres
        gap = min(max((frame.ranges[k] - robot.radius) / (spec.sight - robot.radius), 0.0), 1.0)
        out[k] = 1 - 1.5 * math.sqrt(gap)
    at = SECTORS
    out[at], out[at + 1] = _unit(frame.speed / robot.max_speed), _unit(frame.turn / robot.max_turn)
    out[at + 2] = _unit(4 * (frame.gyro - frame.turn) / robot.max_turn)  # unequal wheels bend a straight line
    to_go = max(rules.coverage_goal + rules.coverage_margin - job.swept / job.floor, 0.0)
    area = to_go * job.floor * CELL**2
    out[at + 3], out[at + 4], out[at + 5] = _unit(2 * math.sqrt(to_go) - 1), area / (area + 5), _unit(job.known / 8)
    at += 6
    nearer = -1.0
    for _ in range(PIECES):
        nearer, dx, dy = _next_nearest(job.pieces, job.known, frame.x, frame.y, nearer)
        reach = math.sqrt(nearer) + 0.2
        out[at], out[at + 1], out[at + 2] = (cos * dx + sin * dy) / reach, (cos * dy - sin * dx) / reach, 0.2 / reach
        at += 3
    for dx, dy in ((route.heading_x, route.heading_y), (route.far_x, route.far_y)):
        out[at], out[at + 1] = _unit(cos * dx + sin * dy), _unit(cos * dy - sin * dx)
        at += 2
    out[at], out[at + 1] = route.length / (route.length + 1.5), route.worth
    out[at + 2] = min(job.lingered / rules.loiter_steps, 1.0)
    at += 3
    x, y = (frame.x - grid.x) / TILE, (frame.y - grid.y) / TILE
    _near_patch(out[at:], grid, x, y, cos * spec.near_step / TILE, sin * spec.near_step / TILE, spec.near_cells)
    at += spec.near_cells**2
    _far_patch(out[at:], grid, x, y, cos * spec.far_step / TILE, sin * spec.far_step / TILE, spec.far_cells)


@kernel
def _next_nearest(points: Floats, count: int, x: float, y: float, nearer: float) -> tuple[float, float, float]:
    """Squared distance and offset of the nearest point whose squared distance is above `nearer`; inf for none."""
    best, best_dx, best_dy = np.inf, 0.0, 0.0
    for k in range(count):
        dx, dy = points[k, X] - x, points[k, Y] - y
        square = dx * dx + dy * dy
        if nearer + 1e-9 < square < best:
            best, best_dx, best_dy = square, dx, dy
    return best, best_dx, best_dy


@kernel
def _near_patch(out: Floats, grid: Grid, x: float, y: float, cos: float, sin: float, side: int) -> None:
    """The unswept share, interpolated so that a lane's edge shows to a centimetre. Lengths are in tiles."""
    middle, columns, left = (side - 1) / 2, np.uint64(grid.columns), grid.left
    one, last_x, last_y = np.uint64(1), grid.columns - 1.001, grid.rows - 1.001
    for i in range(side):
        ahead = i - middle + NEAR_AHEAD * side
        for j in range(side):
            u = min(max(x - 0.5 + cos * ahead - sin * (j - middle), 0.0), last_x)
            v = min(max(y - 0.5 + sin * ahead + cos * (j - middle), 0.0), last_y)
            column, row = int(u), int(v)
            u, v, tile = u - column, v - row, np.uint64(row * grid.columns + column)
            below = left[tile] * (1 - u) + left[tile + one] * u
            above = left[tile + columns] * (1 - u) + left[tile + columns + one] * u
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
