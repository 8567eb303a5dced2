"""From a scan's points, simulated or real, to a frame's sectors."""

import math

import numpy as np

from sweeper_rl.core.frames import SECTORS
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.scan import OWN_PARTS
from sweeper_rl.core.types import Floats, Record

NEIGHBOURS = 3  # on each side, averaged into a return; the least of raw noisy beams would read 1.6 cm short
SAME_SURFACE = 0.045  # m; returns further apart are not averaged, so a chair leg keeps its place


@kernel
def fill_sectors(frame: Record, points: Floats, radius: float) -> None:
    """Keep the nearest of the base-frame points in each sector, whatever the lidar's beam count and order."""
    for sector in range(SECTORS):
        frame.ranges[sector] = np.inf
    for k in range(len(points)):
        x, y = _smoothed(points, k)
        sector = round(math.atan2(y, x) / math.tau * SECTORS) % SECTORS
        distance = math.sqrt(x * x + y * y)
        if OWN_PARTS * radius < distance < frame.ranges[sector]:
            frame.ranges[sector] = distance
            frame.hits[sector, 0], frame.hits[sector, 1] = x, y


@kernel
def _smoothed(points: Floats, k: int) -> tuple[float, float]:
    """The mean of point `k` and of those of its neighbours that lie on the same surface."""
    x = y = count = 0.0
    for other in range(k - NEIGHBOURS, k + NEIGHBOURS + 1):
        other_x, other_y = points[other % len(points), 0], points[other % len(points), 1]
        if (other_x - points[k, 0]) ** 2 + (other_y - points[k, 1]) ** 2 < SAME_SURFACE**2:
            x += other_x
            y += other_y
            count += 1
    return x / count, y / count
