"""The robot's path in this job, kept so that a page can fetch only what is new."""

import math
from typing import NamedTuple

SPACING = 0.05  # m
JUMP = 0.6  # m, which the robot has not driven
MOST_POINTS = 40_000

JUMPED, CROSSING, SWEEPING = range(3)  # how the robot came to a point


class Points(NamedTuple):
    revision: int  # under one revision, the list only grows
    points: list[tuple[float, float, int]]


class Trail:
    def __init__(self) -> None:
        self.latest = Points(0, [])

    def clear(self) -> None:
        self.latest = Points(self.latest.revision + 1, [])

    def add(self, x: float, y: float, is_sweeping: bool) -> None:
        revision, points = self.latest
        step = math.dist((x, y), points[-1][:2]) if points else math.inf
        if step < SPACING:
            return
        points.append((round(x, 2), round(y, 2), JUMPED if step > JUMP else SWEEPING if is_sweeping else CROSSING))
        if len(points) > MOST_POINTS:
            self.latest = Points(revision + 1, points[MOST_POINTS // 4 :])
