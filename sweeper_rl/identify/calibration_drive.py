"""The calibration drive: hard starts, stops and spins, each round turning back toward where it began."""

import math
from collections.abc import Generator

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import between
from sweeper_rl.core.types import Pose

CLEAR = 1.5  # m around the start, by default
ROUNDS = 1.0, 0.6, 1.0, 0.35, 1.0, 0.8, 1.0, 0.5  # shares of the limits; steps of many sizes tell delay from slip
REST = 0.9  # s


def calibration_drive(robot: Robot, start: Pose, clear: float = CLEAR) -> Generator[tuple[float, float], Pose, None]:
    """Yields a command for each step, and is sent the odometry after it."""
    leg = 0.55 * (clear - robot.radius)  # m of each straight run
    pose = start
    for k, share in enumerate(ROUNDS):
        side = (-1) ** (k // 2)  # two rounds to the left, two to the right
        speed = share * robot.max_speed
        turn = side * robot.max_turn
        curve_speed = min(0.7 * robot.max_speed, leg / 3)
        for command, seconds in (
            ((0.0, 0.0), REST),
            ((speed, 0.0), min(leg / speed, 3.0)),
            ((0.0, 0.0), REST),
            ((0.0, -turn), 0.7),
            ((0.0, share * turn), 1.2),
            ((0.0, 0.0), REST),
            ((curve_speed, turn / 2), 1.0),
            ((0.0, 0.0), REST),
        ):
            for _ in range(round(seconds / STEP)):
                pose = yield command
        homeward = math.copysign(min(robot.max_turn, 1.2), _bearing(pose, start))
        for _ in range(round(math.tau / abs(homeward) / STEP)):
            if _bearing(pose, start) * homeward < 0.2:
                break
            pose = yield 0.0, homeward
    for _ in range(round(REST / STEP)):
        yield 0.0, 0.0


def _bearing(pose: Pose, target: Pose) -> float:
    ahead, aside, _ = between(pose, target)
    return math.atan2(aside, ahead)
