"""What recovery adds to the map, and what it gives up."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components

from sweeper_rl.core.geometry import moved
from sweeper_rl.core.types import Record
from sweeper_rl.drivers.route_guide import link_graph
from sweeper_rl.maps.floor import CELL, TILE
from sweeper_rl.maps.layers import Obstacle
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.trail import Place, Trail
from sweeper_rl.task.route import FAR, LEAST_WORK, NO_TARGET

OBSTACLE_RANGE = 0.7  # m
UNEXPLAINED = 0.08  # m from anything on the map, which is more than the pose's error
TOUCHING = 0.02  # m from the body, for a return to be what the bumper felt
PINCHED = 0.025  # m from the body
WORTH_ESCAPING = 0.3  # m² of unswept floor


def is_pinched(frame: Record, radius: float) -> bool:
    return bool(frame["ranges"].min() < radius + PINCHED)


def mark_obstacles(coverage: Coverage, frame: Record) -> bool:
    """The nearby returns that the map does not explain, such as a shut door. Returns whether there were any."""
    nearby = moved((frame["x"], frame["y"], frame["yaw"]), frame["hits"][frame["ranges"] < OBSTACLE_RANGE])
    unexplained = [(x, y) for x, y in nearby.tolist() if coverage.map.clearance_at(x, y) > UNEXPLAINED]
    margin = coverage.task.config.safety.keep_off  # or the gate would hold the robot short of its plan
    for x, y in unexplained:
        coverage.map.add_obstacle(Obstacle(x, y, margin))
    return bool(unexplained)


def mark_bump(coverage: Coverage, frame: Record) -> None:
    """Wherever the walls were thought to be, the nearest one is touching the body."""
    radius, nearest = coverage.task.config.robot.radius, frame["ranges"].argmin()
    if frame["ranges"][nearest] < radius + TOUCHING:
        on_the_rim = frame["hits"][nearest] * radius / frame["ranges"][nearest]
        x, y = moved((frame["x"], frame["y"], frame["yaw"]), on_the_rim).tolist()
        coverage.map.add_bump(x, y)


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
    for index in reversed(range(len(crumbs))):
        column, row = (math.floor((at - corner) / TILE) for at, corner in zip(crumbs[index], floor.origin, strict=True))
        is_on_the_map = 0 <= row < floor.bits.shape[0] and 0 <= column < floor.bits.shape[1]
        if is_on_the_map and area_by_region[regions[floor.anchor[row, column]]] > WORTH_ESCAPING:
            return crumbs[max(index - 2, 0) :]  # and a little further, to be clear of the gap
    return []
