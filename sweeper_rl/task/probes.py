"""Probes: short drives from the robot's present pose, by which the fine observation tells what each action would do.

They are worked out once for a base, on a lattice of points that is fixed to the robot. A row of the lattice runs from
the robot's right to its left, and is one word with a bit for each point.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.arcs import ARCS, SAMPLES, STRAIGHT, arc_commands, arc_poses
from sweeper_rl.core.drive import as_driven
from sweeper_rl.core.kernel import allocating_kernel, as_record, kernel
from sweeper_rl.core.types import Array, Floats, Ints, Records

ROWS, COLUMNS = 48, 64  # of the lattice
BEHIND = 8  # of its rows lie behind the axle
POINTS_IN_A_LANE = 12
RIM = 4  # points over which the border is measured, and which no footprint covers at the lattice's edge
STATIONS = 8  # places along a probe at which the gap to the walls is looked up

# Each action has three probes: the action as it is held, the same curve kept up, and the action and then straight on.
HELD, KEPT_UP, STRAIGHT_ON = range(3)
PROBES = 3
LONG = 2.5  # lanes that the longer probes run at top speed
SHARPEST = 2.0  # rad; a curve is kept up no further
SWERVE = 0.63  # rad by which the sharpest action turns the robot before it goes straight on


class Probes(NamedTuple):
    """`paths` numbers the probes, as a held action depends on the one before and the longer probes do not."""

    lane: float  # m; the unit of every length in the observation, so that all bases see a like picture
    commands: Floats  # [action, (speed, turn)], as shares of the robot's limits
    paths: Ints  # [the action before, action, probe]
    footprints: Array  # [path, row]: the points that the roller passes
    rows: Ints  # [path, (first, last + 1)] in which it passes any
    stations: Floats  # [path, station, (ahead, left)] in m; a held action's go on until the robot could have stopped


@lru_cache(maxsize=64)
def build_probes(robot: Robot, hold_seconds: float) -> Probes:
    lane = max(robot.brush_width, 1.5 * robot.radius)
    commands = arc_commands(robot)
    count = len(ARCS)
    held = arc_poses(commands, as_record(robot), hold_seconds).reshape(count * count, SAMPLES, 3)
    long_seconds = LONG * lane / robot.max_speed
    kept_up = [_steady(command, min(long_seconds, SHARPEST / max(abs(command[1]), 1e-9))) for command in commands]
    straight = _steady(commands[STRAIGHT], 0.75 * long_seconds)
    straight_on = [_joined(_steady(command, SWERVE / robot.max_turn), straight) for command in commands]

    stopping = commands[:, 0] * (commands[:, 0] / (2 * robot.max_accel) + robot.delay + robot.lag)  # m
    stopped = [_joined(path, _steady(np.array([stopping[k % count], 0]), 1)) for k, path in enumerate(held)]
    stations = [_evenly(path) for path in (*stopped, *kept_up, *straight_on)]
    pitch = lane / POINTS_IN_A_LANE
    footprints = np.array([_footprint(path, as_record(robot), pitch) for path in (*held, *kept_up, *straight_on)])

    paths = np.empty((count, count, PROBES), np.int64)
    paths[..., HELD] = np.arange(count * count).reshape(count, count)
    paths[..., KEPT_UP] = count * count + np.arange(count)
    paths[..., STRAIGHT_ON] = count * count + count + np.arange(count)
    passed = footprints > 0
    rows = np.column_stack([passed.argmax(axis=1), ROWS - passed[:, ::-1].argmax(axis=1)])
    rows[~passed.any(axis=1)] = RIM
    shares = commands / (robot.max_speed, robot.max_turn)
    return Probes(lane, shares, paths, footprints, rows, np.array(stations, np.float32))


@lru_cache(maxsize=4)
def probe_reach(robot: Robot, hold_seconds: float) -> float:
    """Metres from the axle's midpoint within which the probes look at the map."""
    return float(np.linalg.norm(build_probes(as_driven(robot), hold_seconds).stations, axis=-1).max()) + 0.05


def _steady(command: Floats, seconds: float) -> Floats:
    """[sample, (x, y, yaw)] at a constant speed and turn rate."""
    times = np.linspace(0, seconds, 2 * SAMPLES + 1)[1:]
    yaw = command[1] * times
    chord = command[0] * times * np.sinc(yaw / math.tau)
    return np.column_stack([chord * np.cos(yaw / 2), chord * np.sin(yaw / 2), yaw])


def _joined(first: Floats, second: Floats) -> Floats:
    cos, sin = math.cos(first[-1, 2]), math.sin(first[-1, 2])
    return np.concatenate([first, first[-1] + second @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])])


def _evenly(path: Floats) -> Floats:
    """[station, xy] at equal distances, with the last at the path's end."""
    driven = np.cumsum(np.hypot(*np.diff(path[:, :2], axis=0, prepend=0).T))
    wanted = np.linspace(0, driven[-1], STATIONS + 1)[1:]
    return np.column_stack([np.interp(wanted, driven, path[:, axis]) for axis in (0, 1)])


@kernel
def row_start(row: int) -> tuple[float, float]:
    """A row's first point, as (ahead, left) in pitches. Staggered rows place a lane's edge twice as well."""
    stagger = 0.25 if row % 2 else -0.25
    return row - BEHIND + 0.5, stagger - (COLUMNS - 1) / 2


@allocating_kernel
def _footprint(path: Floats, robots: Records, pitch: float) -> Array:
    robot = robots[0]
    rows = np.zeros(ROWS, np.uint64)
    reach = math.hypot(robot.brush_width / 2, abs(robot.brush_offset) + robot.brush_depth / 2)
    for x, y, yaw in path:
        cos, sin = math.cos(yaw), math.sin(yaw)
        for row in range(RIM, ROWS - RIM):
            ahead, first = row_start(row)
            dx = ahead * pitch - x
            if abs(dx) > reach:
                continue
            for column in range(RIM, COLUMNS - RIM):
                dy = (first + column) * pitch - y
                along, across = cos * dx + sin * dy - robot.brush_offset, cos * dy - sin * dx
                if abs(along) <= robot.brush_depth / 2 and abs(across) <= robot.brush_width / 2:
                    rows[row] |= np.uint64(1) << np.uint64(column)
    return rows
