"""The route to the most worthwhile work left: a hint for the policy that leads it through doorways."""

import math

import numpy as np

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Ints, Record
from sweeper_rl.maps.floor import NEIGHBOURS, TILE, TILE_CELLS
from sweeper_rl.task.events import X, Y, covered
from sweeper_rl.task.grid import Grid, tile_at

WAYPOINTS = 64
NEAR = 4  # waypoints ahead, for the near heading
FAR = 12  # and for the far one
STRAYED = 0.4  # m from the route, beyond which it is searched anew
DEPLETED = 0.7  # share of a target's worth, below which likewise
LITTER_WORTH = 1.0  # floor is always worth less
LEAST_WORK = 6  # cells; less is not worth a trip
HALVING = 2.0  # m of route that halve a target's value, so that a room is finished before the next is begun
HYSTERESIS = 1.4  # the present target's advantage, against dithering
FULL = 6 * TILE_CELLS  # work around a tile beyond which more makes it no better
NO_TARGET = -1

ROUTE = np.dtype(
    [
        ("target", "i8"),  # a tile, or NO_TARGET
        ("count", "i8"),  # of waypoints
        ("at", "i8"),  # the waypoint nearest the robot
        ("depth", "i8"),  # tiles from the first waypoint to the target, which may lie beyond the last
        ("replan_at", "i8"),  # the job's step at which the route is too old
        ("known", "i8"),  # pieces of litter known at the search
        ("worth", "f8"),  # of the target at the search, from 0 to 1
        ("length", "f8"),  # m still to go
        ("heading_x", "f8"),  # toward the waypoint NEAR ahead, in the map frame
        ("heading_y", "f8"),
        ("far_x", "f8"),  # toward the waypoint FAR ahead
        ("far_y", "f8"),
        ("tiles", "i4", (WAYPOINTS,)),  # the first `count`, from where the robot was
    ],
    align=True,
)


@kernel
def follow_route(route: Record, job: Record, grid: Grid, frame: Record, rules: Record, scratch: Ints) -> None:
    """Advance along the route, searching anew when it is old, left behind or no longer worth it."""
    stale = job.steps >= route.replan_at or job.known < route.known
    if not stale and route.target != NO_TARGET:
        strayed = _advance(route, grid, frame) > STRAYED
        used_up = route.count <= route.depth and route.at + FAR >= route.count
        depleted = route.worth < LITTER_WORTH and _worth(grid, route.target) < DEPLETED * route.worth
        stale = strayed or used_up or depleted
    if stale:
        _search(route, job, grid, grid.anchor[tile_at(grid, frame.x, frame.y)], rules, scratch)
    if route.target == NO_TARGET:
        route.length = 0.0
        route.heading_x, route.heading_y = 0.0, 0.0
        route.far_x, route.far_y = 0.0, 0.0
        return
    route.length = (route.depth - route.at) * TILE
    route.heading_x, route.heading_y = _toward(route, grid, frame, NEAR)
    route.far_x, route.far_y = _toward(route, grid, frame, FAR)


@kernel
def _worth(grid: Grid, tile: int) -> float:
    """Of the floor to be swept from a tile: from 0 to just below LITTER_WORTH."""
    if grid.work[tile] < LEAST_WORK:
        return 0.0
    return min(max(grid.around[tile], grid.work[tile]) / FULL, 0.999)


@kernel
def _advance(route: Record, grid: Grid, frame: Record) -> float:
    """Move on to the nearest of the next few waypoints, and return its distance."""
    best = np.inf
    for k in range(route.at, min(route.at + FAR, route.count)):
        node = grid.nodes[route.tiles[k]]
        square = (node[X] - frame.x) ** 2 + (node[Y] - frame.y) ** 2
        if square < best:
            best = square
            route.at = k
    return math.sqrt(best)


@kernel
def _toward(route: Record, grid: Grid, frame: Record, ahead: int) -> tuple[float, float]:
    """A unit vector, shrinking within a tile of the waypoint, where its direction means little."""
    node = grid.nodes[route.tiles[min(route.at + ahead, route.count - 1)]]
    dx, dy = node[X] - frame.x, node[Y] - frame.y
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
        tile = _piece_tile(job, grid, piece)
        if grid.work[tile] >= 0:  # negative where recovery has given up
            littered[tile] = 1
            floor_matters = not covered(job, rules)

    best_value = 0.0
    target = NO_TARGET
    target_depth = 0
    target_worth = 0.0
    queue[0] = start
    parent[start] = start + 1
    head, tail = 0, 1
    ring = 0
    discount = 1.0
    while head < tail and discount * (HYSTERESIS if ring <= route.depth else 1.0) > best_value:
        ring_end = tail
        for k in range(head, ring_end):
            tile = queue[k]
            worth = 0.0
            if littered[tile]:
                worth = LITTER_WORTH
            elif floor_matters:
                worth = _worth(grid, tile)
            # Squared, or slivers nearby would outbid a whole unswept room.
            value = worth * worth * discount * (HYSTERESIS if tile == route.target and ring > NEAR else 1.0)
            if value > best_value:
                best_value = value
                target = tile
                target_depth = ring
                target_worth = worth
            for link in range(8 if ring % 2 else 4):
                beside = tile + NEIGHBOURS[link][X] + NEIGHBOURS[link][Y] * grid.columns
                if (grid.links[tile] >> link) & 1 and not parent[beside]:
                    queue[tail] = beside
                    parent[beside] = tile + 1
                    tail += 1
        head = ring_end
        ring += 1
        discount *= 0.5 ** (TILE / HALVING)

    route.target = target
    route.depth = target_depth
    route.worth = target_worth
    route.known = job.known
    route.replan_at = job.steps + 6 + tail // 40  # a wide search is kept longer, so cost per step stays bounded
    _trace_back(route, start if target == NO_TARGET else target, parent)

    for k in range(tail):
        parent[queue[k]] = 0
    for piece in range(job.known):
        littered[_piece_tile(job, grid, piece)] = 0


@kernel
def _piece_tile(job: Record, grid: Grid, piece: int) -> int:
    """The tile from which a known piece of litter is swept."""
    return int(grid.anchor[tile_at(grid, job.pieces[piece, X], job.pieces[piece, Y])])


@kernel
def _trace_back(route: Record, end: int, parent: Ints) -> None:
    """Fill in the waypoints, by following the search's parents back from the route's end."""
    route.at = 0
    route.count = min(route.depth + 1, WAYPOINTS)
    tile = end
    for k in range(route.depth, -1, -1):
        if k < WAYPOINTS:
            route.tiles[k] = tile
        tile = parent[tile] - 1
