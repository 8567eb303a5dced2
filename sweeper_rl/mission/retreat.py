"""The way out of a gap that is too tight. The robot cannot reverse, so it turns round and leaves as it came."""

import math

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import between
from sweeper_rl.core.types import Floats, Record

PINCHED = 0.025  # m between the body and the nearest return
ARRIVED = 0.05  # m
FACING = 0.2  # rad
SPEED = -0.3  # as an action
TURN_SECONDS = 0.6  # in which a heading error would be closed


def is_pinched(frame: Record, robot: Robot) -> bool:
    return bool(frame["ranges"].min() < robot.radius + PINCHED)


def toward(spot: tuple[float, float], frame: Record, robot: Robot) -> Floats | None:
    """The action that leads to a spot nearby, or None once it is reached."""
    ahead, aside, _ = between((frame["x"], frame["y"], frame["yaw"]), (*spot, 0.0))
    if math.hypot(ahead, aside) < ARRIVED:
        return None
    bearing = math.atan2(aside, ahead)
    turn = np.clip(bearing / TURN_SECONDS / robot.max_turn, -1, 1)
    return np.array([SPEED if abs(bearing) < FACING else -1.0, turn])
