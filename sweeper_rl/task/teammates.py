"""The parts that the observation `team` adds: where the nearest teammates are, how they move, and where to."""

import math

import numpy as np

from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Bools, Floats
from sweeper_rl.task.observation import OBSERVED_TEAMMATES, TEAM_AT

# The columns of a teammate, in the map's frame. Its motion is a share of the top speed.
TEAMMATE_COLUMNS = 6
PLACE, MOTION, GOAL = 0, 2, 4
HALF_NEAR = 1.0  # m at which a teammate's nearness is a half


@kernel
def observe_teammates(out: Floats, poses: Floats, teammates: Floats, wanted: Bools) -> None:
    """`teammates` is [robot, teammate, column], with an infinite place for none. What is missing is observed as 0."""
    at = TEAM_AT
    stride = (at.end - at.teammate_1_direction) // OBSERVED_TEAMMATES
    for i in range(len(out)):
        if not wanted[i]:
            continue
        x, y = poses[i, 0], poses[i, 1]
        cos, sin = math.cos(poses[i, 2]), math.sin(poses[i, 2])
        for column in range(at.teammate_1_direction, at.end):
            out[i, column] = 0.0
        distance = -1.0
        for rank in range(OBSERVED_TEAMMATES):
            k, distance = _next_nearest(teammates[i], x, y, distance)
            if k < 0:
                break
            row, mate = out[i, rank * stride :], teammates[i, k]
            nearness = HALF_NEAR / (distance + HALF_NEAR)
            row[at.teammate_1_nearness] = nearness
            # A far teammate matters little, so its numbers fade out.
            _turn(row[at.teammate_1_direction :], mate[PLACE] - x, mate[PLACE + 1] - y, cos, sin, nearness / distance)
            _turn(row[at.teammate_1_motion_direction :], mate[MOTION], mate[MOTION + 1], cos, sin, nearness)
            dx, dy = mate[GOAL] - x, mate[GOAL + 1] - y
            reach = math.sqrt(dx * dx + dy * dy) + HALF_NEAR
            _turn(row[at.teammate_1_goal_direction :], dx, dy, cos, sin, 3 * HALF_NEAR / reach**2)


@kernel
def _next_nearest(teammates: Floats, x: float, y: float, nearer: float) -> tuple[int, float]:
    """The row of the nearest that is further off than `nearer`, or -1, and its distance."""
    best, least = -1, np.inf
    for k in range(len(teammates)):
        distance = math.sqrt((teammates[k, PLACE] - x) ** 2 + (teammates[k, PLACE + 1] - y) ** 2) + 1e-6 * (k + 1)
        if nearer + 1e-9 < distance < least:
            best, least = k, distance
    return best, least


@kernel
def _turn(out: Floats, east: float, north: float, cos: float, sin: float, scale: float) -> None:
    """Into the robot's frame."""
    out[0] = min(max((cos * east + sin * north) * scale, -1.0), 1.0)
    out[1] = min(max((cos * north - sin * east) * scale, -1.0), 1.0)
