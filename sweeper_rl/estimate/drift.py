"""Motion that the wheels cannot account for. A robot that is carried level keeps seeing the room, which slides by."""

import math

from sweeper_rl.core.geometry import between
from sweeper_rl.core.types import Pose

NOISE = 0.01  # m from one scan to the next
PER_METRE, PER_RADIAN = 0.2, 0.1  # m more, for wheels and a lidar's mount that are a little off
ONE_PUSH = 0.09  # m, the most that one scan counts for
CARRIED = 0.12  # m in all
KEPT = 0.9  # of the sum, from one scan to the next


class Drift:
    def __init__(self) -> None:
        self._metres = 0.0

    @property
    def is_a_carry(self) -> bool:
        return self._metres > CARRIED

    def add(self, metres: float) -> None:
        """For each scan, what `beyond_wheels` gave."""
        self._metres = KEPT * self._metres + min(metres, ONE_PUSH)


def beyond_wheels(start: Pose, by_odometry: Pose, by_lidar: Pose) -> float:
    """In metres. Wheels that slip, or a body that slides along a wall, end within the circle that spans the step."""
    ahead, aside, turned = between(start, by_odometry)
    travel = math.hypot(ahead, aside)
    radius = travel / 2 + NOISE + PER_METRE * travel + PER_RADIAN * abs(turned)
    return max(math.dist(between(start, by_lidar)[:2], (ahead / 2, aside / 2)) - radius, 0.0)
