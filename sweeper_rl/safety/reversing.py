"""How fast the robot may reverse. It has no cliff sensors or bumper behind, so it may only retrace its own way."""

import math
from collections import deque

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import between, compose
from sweeper_rl.core.types import Pose

SPACING = 0.01  # m between the places that are remembered
REMEMBERED = 150
BEHIND = 0.05  # m; the place this far behind the axle must lie on the way that the robot came
ASTRAY = 0.035  # m from that way
JUMP = 0.6  # m; odometry that moves further at once has begun anew
STOPS_WITHIN = 0.5  # s
LEAST = 0.005  # m; less is not worth a command


class WayBack:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._odometry: Pose | None = None
        self._driven: deque[tuple[float, float]] = deque(maxlen=REMEMBERED)  # forward, in odometry's frame
        self._allowance = 0.0  # m; driving forward earns it, up to the base's own limit

    def follow(self, odometry: Pose) -> None:
        before, self._odometry = self._odometry or odometry, odometry
        ahead, _, _ = between(before, odometry)
        if math.dist(before[:2], odometry[:2]) > JUMP:
            self._driven.clear()
            self._allowance = 0.0
            return
        self._allowance = min(self._allowance + ahead, self._robot.reverse_limit)
        last = self._driven[-1] if self._driven else before[:2]
        if ahead > 0 and math.dist(last, odometry[:2]) >= SPACING:
            count = math.ceil(math.dist(before[:2], odometry[:2]) / SPACING) + 1
            self._driven += [(x, y) for x, y in np.linspace(before[:2], odometry[:2], count).tolist()]

    def assume_a_straight_way(self) -> None:
        """For a robot on its dock, whose approach is floor even if the robot was put there or has just been started."""
        if self._odometry:
            behind = compose(self._odometry, (-self._robot.reverse_limit - BEHIND, 0.0, 0.0))
            self._driven += [(x, y) for x, y in np.linspace(behind[:2], self._odometry[:2], REMEMBERED // 2).tolist()]
            self._allowance = self._robot.reverse_limit

    @property
    def top_speed(self) -> float:
        """Backward, in m/s."""
        if not self._odometry or self._allowance < LEAST:
            return 0.0
        behind = compose(self._odometry, (-BEHIND, 0.0, 0.0))[:2]
        if not any(math.dist(place, behind) < ASTRAY for place in self._driven):
            return 0.0
        return min(self._robot.max_reverse, self._allowance / (STOPS_WITHIN + self._robot.delay))
