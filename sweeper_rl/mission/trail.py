"""The way that the robot came, which is the surest way out of a tight place."""

import math
from collections import deque
from typing import NamedTuple

from sweeper_rl.core.types import Record

SPACING = 0.06  # m between crumbs, at least
CRUMBS = 300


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
