"""What recovery finds out: the ways that are shut, the work that it puts off, and a way out."""

import math

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import breadth_first_order, connected_components

from sweeper_rl.core.frames import pose_of
from sweeper_rl.core.types import Bools, Record
from sweeper_rl.drivers.route_guide import link_graph
from sweeper_rl.maps.floor import CELL, SIDE, TILE, count_cells
from sweeper_rl.maps.pockets import CutOff
from sweeper_rl.mission.blockages import between_parts
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.local_ways import LocalWays
from sweeper_rl.mission.trail import Place, Trail
from sweeper_rl.task.route import FAR, LEAST_WORK, NEAR, NO_TARGET

PINCHED = 0.025  # m from the body
WORTH_A_MANOEUVRE = 0.3  # m² of unswept floor
WORTH_A_RISK = 0.6  # likewise, for which the robot stops avoiding a guess or a trap
ASIDE_DISTANCES = np.arange(0, 0.71, 0.025)  # m
ASIDE_DIRECTIONS = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(48) * math.tau / 48])
MISSING_TOLL = 3.0  # m of driving for each metre by which a way ends short of its waypoint
LEAST_ASIDE = 0.06  # m


def is_pinched(frame: Record, radius: float) -> bool:
    return bool(frame["ranges"].min() < radius + PINCHED)


def give_up(coverage: Coverage, wedged: bool) -> None:
    """Even the planner gets nowhere: either the way is shut, or the work at its end cannot be swept."""
    route = coverage.task.routes[0]
    if route["target"] == NO_TARGET:
        return
    onward = route["tiles"][route["at"] + 1 : route["count"]][:FAR]
    on_the_way = onward[:-2]  # the last tiles may be the work itself, which often lies by a wall
    room = coverage.floor.room.ravel()[on_the_way]
    if len(room) and room.min() < coverage.task.config.robot.radius + PINCHED:
        coverage.map.close_way(on_the_way[[room.argmin()]])
    elif wedged and len(onward) > 3:
        coverage.map.close_way(onward[1:3])
    else:
        coverage.task.abandon(0, int(route["target"]))


def way_out(coverage: Coverage, trail: Trail) -> list[Place]:
    """The trail since its last crumb from which work can be reached, for a robot that has closed every exit."""
    floor, task = coverage.floor, coverage.task
    _, regions = connected_components(link_graph(task), connection="strong")
    work = task.grids.work[0]
    area_by_region = np.bincount(regions, np.where(work >= LEAST_WORK, work, 0)) * CELL**2
    crumbs = list(trail.crumbs)
    tiles = floor.anchor[coverage.map.cells.coarser(SIDE).holding(np.array(crumbs).reshape(-1, 2))]
    leads_to_work = np.flatnonzero(area_by_region[regions[tiles]] > _least(WORTH_A_MANOEUVRE, coverage))
    return crumbs[max(leads_to_work[-1] - 2, 0) :] if len(leads_to_work) else []  # a little further, to clear the gap


def out_of_reach(coverage: Coverage) -> Bools:
    """[row, column] over tiles: those that no route can sweep from where the robot is."""
    floor, task = coverage.floor, coverage.task
    reached = np.zeros(floor.bits.size, bool)
    reached[breadth_first_order(link_graph(task), coverage.tile, return_predecessors=False)] = True
    return np.asarray(~(reached & (task.grids.work[0] >= 0))[floor.anchor])


def way_to_work(coverage: Coverage) -> Bools | None:
    """The tiles between the robot and any work worth the trouble that closed tiles keep it from."""
    floor, task = coverage.floor, coverage.task
    beyond = out_of_reach(coverage) & (floor.room > 0)
    _, regions = connected_components(link_graph(task), connection="strong")
    work = np.where(beyond.ravel(), np.maximum(task.grids.work[0], 0), 0)
    worthwhile = (np.bincount(regions, work) * CELL**2 > _least(WORTH_A_RISK, coverage))[regions].reshape(beyond.shape)
    return between_parts(worthwhile, ~beyond & (floor.room > 0)) if worthwhile.any() else None


def worthwhile_beyond(coverage: Coverage) -> Bools:
    """The tiles of the larger unswept places that no route reaches now."""
    floor = coverage.floor
    shut_off = (coverage.cut_off != CutOff.NOT) & (coverage.mapped.floor.room > 0)
    beyond = shut_off | (out_of_reach(coverage) & (floor.room > 0))
    parts, _ = ndimage.label(beyond)
    areas = np.bincount(parts.ravel(), (count_cells(coverage.wanted) * beyond).ravel()) * CELL**2
    is_worth_a_visit = (coverage.untouched != 0) | (coverage.focus is not None)  # as it leads to the work
    return np.asarray((areas > _least(WORTH_A_MANOEUVRE, coverage))[parts] & beyond & is_worth_a_visit)


def _least(area: float, coverage: Coverage) -> float:
    """A goal is worth any trouble, small as it is."""
    return 0.0 if coverage.has_a_goal else area


def way_along_the_route(coverage: Coverage, frame: Record) -> list[Place]:
    """For a gap that the planner's arcs do not find their way through."""
    route = coverage.task.routes[0]
    onward = route["tiles"][route["at"] : route["count"]][:FAR]
    if route["target"] == NO_TARGET or len(onward) < NEAR:
        return []
    ways = LocalWays(coverage.map, pose_of(frame), coverage.task.config.robot.radius)
    misses = ways.distances_to(coverage.floor.nodes.reshape(-1, 2)[onward[-1]])
    return ways.to_the_best(np.where(misses < TILE, MISSING_TOLL * misses, np.inf))


def roomiest_nearby(coverage: Coverage, place: Place) -> list[Place]:
    """The place with the most room that the robot can drive straight to. No place if it is there already."""
    layers, radius = coverage.map, coverage.task.config.robot.radius
    lines = np.multiply.outer(ASIDE_DISTANCES, ASIDE_DIRECTIONS) + place  # [distance, direction, xy]
    cells = layers.cells.holding(lines.reshape(-1, 2))
    room = layers.allowed_room_in(cells).reshape(lines.shape[:2])
    fits = np.logical_and.accumulate(room >= min(radius + PINCHED / 2, room[0, 0] - CELL / 2))
    best = np.where(fits, layers.clearance[cells].reshape(room.shape), -np.inf).argmax()
    x, y = lines.reshape(-1, 2)[best].tolist()
    return [Place(x, y)] if math.dist((x, y), place) >= LEAST_ASIDE else []
