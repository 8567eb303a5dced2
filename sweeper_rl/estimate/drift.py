"""Motion that the wheels cannot account for. A robot that is carried level keeps seeing the room, which slides by."""

import math
from collections import deque

from sweeper_rl.core.types import Pose

NOISE = 0.01  # m from one scan to the next
PER_METRE, PER_RADIAN = 0.2, 0.1  # m more, for wheels and a lidar's mount that are a little off
ONE_PUSH = 0.09  # m, the most that one scan counts for
CARRIED = 0.12  # m in all
KEPT = 0.9  # of the sum, from one scan to the next
LATE_SCANS = 2  # by which a real lidar may trail the wheels, so that it shows a robot driving on that has braked


class Drift:
    """A step is the motion from one scan to the next, in the base frame of the first."""

    def __init__(self) -> None:
        self._metres = 0.0
        self._wheel_steps: deque[Pose] = deque(maxlen=LATE_SCANS)

    @property
    def is_a_carry(self) -> bool:
        return self._metres > CARRIED

    def add(self, by_wheels: Pose, by_lidar: Pose) -> None:
        """Each step."""
        self._metres = KEPT * self._metres + min(self.unexplained(by_wheels, by_lidar), ONE_PUSH)
        self._wheel_steps.append(by_wheels)

    def unexplained(self, by_wheels: Pose, by_lidar: Pose) -> float:
        """The metres of this step that neither it nor the wheels' last steps account for."""
        return min(_beyond(step, by_lidar) for step in (by_wheels, *self._wheel_steps))


def _beyond(by_wheels: Pose, by_lidar: Pose) -> float:
    """In metres. Wheels that slip, or a body that slides along a wall, end within the circle that spans the step."""
    ahead, aside, turned = by_wheels
    travel = math.hypot(ahead, aside)
    radius = travel / 2 + NOISE + PER_METRE * travel + PER_RADIAN * abs(turned)
    return max(math.dist(by_lidar[:2], (ahead / 2, aside / 2)) - radius, 0.0)
