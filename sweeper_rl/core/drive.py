"""A base whose wheels are not quite what its firmware believes. Everything but the base itself works in true units.

The safety gate imports this module, so it must not import Numba. The motion model itself is in `motion.py`.
"""

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats

TICKS = 5  # of the motor controller per step
TICK = STEP / TICKS
GRIP = 9.81 * 0.75  # m/s² per unit of friction, as in PyBullet, where the caster carries some of the weight
SHORT_DELAY = Robot().delay
WORTH_FORESEEING = 0.03  # s of delay beyond that


def to_true(robot: Robot) -> Floats:
    """The matrix from the base's own (speed, turn), in commands and wheel odometry, to its true motion."""
    track = robot.track
    mean = (robot.left_scale + robot.right_scale) / 2
    gap = robot.right_scale - robot.left_scale
    return np.array([[mean, gap * track / 4], [gap / track / robot.track_scale, mean / robot.track_scale]])


def is_calibrated(robot: Robot) -> bool:
    return not robot.left_scale == robot.right_scale == robot.track_scale == 1


def to_base(robot: Robot) -> Floats:
    return np.asarray(np.linalg.inv(to_true(robot)))


def rescaled(robot: Robot, left: float, right: float, track: float) -> dict[str, float]:
    """New scales, and the true limits that the same commands then reach."""
    scales = {"left_scale": left, "right_scale": right, "track_scale": track}
    faster, sharper = to_true(robot.model_copy(update=scales)).diagonal() / to_true(robot).diagonal()
    return scales | {"max_speed": robot.max_speed * float(faster), "max_turn": robot.max_turn * float(sharper)}


def speed_limit(robot: Robot, turn: Floats) -> Floats:
    """The top speed that leaves the outer wheel room for a turn rate."""
    return np.asarray(np.clip(robot.max_wheel_speed - np.abs(turn) * robot.track / 2, 0, robot.max_speed))


def lead(robot: Robot) -> float:
    """Seconds by which the task looks ahead, so that a slow base seems prompt to whatever drives it."""
    return robot.delay - SHORT_DELAY if robot.delay > SHORT_DELAY + WORTH_FORESEEING else 0.0


def as_driven(robot: Robot) -> Robot:
    """The robot as a driver meets it: ramps no steeper than the grip, and only the delay that is not foreseen."""
    grip = GRIP * robot.friction
    ramps = {
        "max_accel": min(robot.max_accel, grip),
        "max_turn_accel": min(robot.max_turn_accel, 2 * grip / robot.track),
    }
    return robot.model_copy(update=ramps | {"delay": robot.delay - lead(robot)})
