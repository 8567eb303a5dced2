"""The route to the most worthwhile work left: a hint for the policy that leads it through doorways."""

import math

import numpy as np

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Ints, Record
from sweeper_rl.maps.floor import NEIGHBOURS, TILE, TILE_CELLS
from sweeper_rl.task.events import X, Y, covered
from sweeper_rl.task.grid import Grid, tile_at

WAYPOINTS = 64
NEAR, FAR = 4, 12  # waypoints ahead, for the two headings
LEAST_WORK = 6  # cells; less is not worth a trip
HALVING = 2.0  # m of route that halve a target's value, so that a room is finished before the next is begun
LOYALTY = 1.4  # the present target's advantage, against dithering
FULL = 6 * TILE_CELLS  # work around a tile beyond which more makes it no better
NO_TARGET = -1

ROUTE = np.dtype(
    [
        *[(name, "i8") for name in ("target", "count", "at", "depth", "replan_at", "known")],
        *[(name, "f8") for name in ("worth", "length", "heading_x", "heading_y", "far_x", "far_y")],
        ("tiles", "i4", (WAYPOINTS,)),  # the first `count`, from where the robot was
    ],
    align=True,
)


@kernel
def follow_route(route: Record, job: Record, grid: Grid, frame: Record, rules: Record, scratch: Ints) -> None:
    """Advance along the route, searching anew when it is old, left behind or no longer worth it."""
    stale = job.steps >= route.replan_at or job.known < route.known
    if not stale and route.target != NO_TARGET:
        strayed = _advance(route, grid, frame) > 0.4
        used_up = route.count <= route.depth and route.at + FAR >= route.count
        stale = strayed or used_up or _worth(grid, route.target) < 0.7 * route.worth < 0.7
    if stale:
        _search(route, job, grid, grid.anchor[tile_at(grid, frame.x, frame.y)], rules, scratch)
    if route.target == NO_TARGET:
        route.length = route.heading_x = route.heading_y = route.far_x = route.far_y = 0.0
        return
    route.length = (route.depth - route.at) * TILE
    route.heading_x, route.heading_y = _toward(route, grid, frame, NEAR)
    route.far_x, route.far_y = _toward(route, grid, frame, FAR)


@kernel
def _worth(grid: Grid, tile: int) -> float:
    if grid.work[tile] < LEAST_WORK:
        return 0.0
    return min(max(grid.around[tile], grid.work[tile]) / FULL, 0.999)


@kernel
def _advance(route: Record, grid: Grid, frame: Record) -> float:
    """Move on to the nearest of the next few waypoints, and return its distance."""
    best = np.inf
    for k in range(route.at, min(route.at + FAR, route.count)):
        node = grid.nodes[route.tiles[k]]
        square = (node[0] - frame.x) ** 2 + (node[1] - frame.y) ** 2
        if square < best:
            best, route.at = square, k
    return math.sqrt(best)


@kernel
def _toward(route: Record, grid: Grid, frame: Record, ahead: int) -> tuple[float, float]:
    """A unit vector, shrinking within a tile of the waypoint, where its direction means little."""
    node = grid.nodes[route.tiles[min(route.at + ahead, route.count - 1)]]
    dx, dy = node[0] - frame.x, node[1] - frame.y
    length = max(math.sqrt(dx * dx + dy * dy), TILE)
    return dx / length, dy / length


@kernel
def _search(route: Record, job: Record, grid: Grid, start: int, rules: Record, scratch: Ints) -> None:
    """Flood outward until nothing further could win. Diagonals count on every other ring, which is near Euclidean.

    `scratch` holds a queue, then each tile's parent plus one, then marks for litter; the last two are left zeroed.
    """
    queue, parent, littered = scratch[0], scratch[1], scratch[2]
    floor_matters = True
    for piece in range(job.known):
        tile = grid.anchor[tile_at(grid, job.pieces[piece, X], job.pieces[piece, Y])]
        if grid.work[tile] >= 0:  # negative where recovery has given up
            littered[tile], floor_matters = 1, not covered(job, rules)
    best, target, depth, worth = 0.0, NO_TARGET, 0, 0.0
    queue[0], parent[start] = start, start + 1
    head, tail, ring, discount = 0, 1, 0, 1.0
    while head < tail and discount * (LOYALTY if ring <= route.depth else 1.0) > best:
        ring_end = tail
        for k in range(head, ring_end):
            tile = queue[k]
            here = 1.0 if littered[tile] else _worth(grid, tile) * floor_matters
            # Squared, or slivers nearby would outbid a whole unswept room.
            value = here * here * discount * (LOYALTY if tile == route.target and ring > NEAR else 1.0)
            if value > best:
                best, target, depth, worth = value, tile, ring, here
            for link in range(8 if ring % 2 else 4):
                beside = tile + NEIGHBOURS[link][0] + NEIGHBOURS[link][1] * grid.columns
                if (grid.links[tile] >> link) & 1 and not parent[beside]:
                    queue[tail], parent[beside] = beside, tile + 1
                    tail += 1
        head, ring, discount = ring_end, ring + 1, discount * 0.5 ** (TILE / HALVING)

    route.target, route.depth, route.worth, route.known = target, depth, worth, job.known
    route.at, route.count = 0, min(depth + 1, WAYPOINTS)
    route.replan_at = job.steps + 6 + tail // 40  # a wide search is kept longer, so cost per step stays bounded
    tile = start if target == NO_TARGET else target
    for k in range(depth, -1, -1):
        if k < WAYPOINTS:
            route.tiles[k] = tile
        tile = parent[tile] - 1
    for k in range(tail):
        parent[queue[k]] = 0
    for piece in range(job.known):
        littered[grid.anchor[tile_at(grid, job.pieces[piece, X], job.pieces[piece, Y])]] = 0
