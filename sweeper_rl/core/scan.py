"""The one adapter from a lidar scan, simulated or real, to a frame's sectors."""

import math

import numpy as np

from sweeper_rl.core.frames import SECTORS
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Floats, Record

OWN_PARTS = 0.7  # share of the body's radius within which a return is the robot itself


def scan_points(ranges: Floats, bearings: Floats) -> Floats:
    """[return, xy] for the valid beams. Drivers write a missing return as 0, NaN or infinity."""
    valid = np.isfinite(ranges) & (ranges > 0)
    return ranges[valid, None] * np.column_stack([np.cos(bearings[valid]), np.sin(bearings[valid])])


@kernel
def fill_sectors(frame: Record, points: Floats, radius: float) -> None:
    """Keep the nearest of the base-frame points in each sector, whatever the lidar's beam count and order."""
    for sector in range(SECTORS):
        frame.ranges[sector] = np.inf
    for k in range(len(points)):
        x, y = points[k, 0], points[k, 1]
        sector, distance = round(math.atan2(y, x) / math.tau * SECTORS) % SECTORS, math.sqrt(x * x + y * y)
        if OWN_PARTS * radius < distance < frame.ranges[sector]:
            frame.ranges[sector], frame.hits[sector, 0], frame.hits[sector, 1] = distance, x, y
