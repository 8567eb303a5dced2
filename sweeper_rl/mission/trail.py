"""The way that the robot came. It cannot reverse, so to get out of a tight place it turns and drives back along it."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import between
from sweeper_rl.core.types import Floats, Record

SPACING = 0.06  # m between crumbs, at least
CRUMBS = 300
ARRIVED = 0.04  # m
FACING = 0.12  # rad
SPEED = -0.3  # as an action
TURN_SECONDS = 0.6  # in which a heading error would be closed


class Place(NamedTuple):
    x: float
    y: float

    @classmethod
    def of(cls, frame: Record) -> "Place":
        return cls(float(frame["x"]), float(frame["y"]))


class Trail:
    """Crumbs, oldest first. A loop is cut out, so the way back is never longer than it need be."""

    def __init__(self) -> None:
        self.crumbs: deque[Place] = deque(maxlen=CRUMBS)

    def extend(self, place: Place) -> None:
        for index, crumb in enumerate(self.crumbs):
            if math.dist(crumb, place) < SPACING:
                while len(self.crumbs) > index + 1:
                    self.crumbs.pop()
                return
        self.crumbs.append(place)

    def last(self, metres: float) -> list[Place]:
        """The newest crumbs that span this distance."""
        crumbs = list(self.crumbs)
        first, length = len(crumbs) - 1, 0.0
        while first > 0 and length < metres:
            length += math.dist(crumbs[first], crumbs[first - 1])
            first -= 1
        return crumbs[first:]


class BackOut:
    def __init__(self, along: list[Place], robot: Robot) -> None:
        """`along` is a stretch of the trail, oldest first."""
        self._ahead, self._robot = along[:-1], robot  # the robot stands on the newest

    def act(self, frame: Record) -> Floats | None:
        """As a driver would, or None once the robot is out."""
        while self._ahead:
            ahead, aside, _ = between((frame["x"], frame["y"], frame["yaw"]), (*self._ahead[-1], 0.0))
            if math.hypot(ahead, aside) > ARRIVED:
                bearing = math.atan2(aside, ahead)
                turn = np.clip(bearing / TURN_SECONDS / self._robot.max_turn, -1, 1)
                return np.array([SPEED if abs(bearing) < FACING else -1.0, turn])
            self._ahead.pop()
        return None
