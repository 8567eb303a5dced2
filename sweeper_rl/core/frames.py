"""The record that every world fills and the task reads: only what a real robot could publish."""

import numpy as np

from sweeper_rl.core.types import Pose, Record

STEP = 0.1  # s
SECTORS = 32  # sector k is centred k / SECTORS of a turn to the left of straight ahead
MAX_LITTER = 32
UNKNOWN = -1

FRAME = np.dtype(
    [
        ("t", "f8"),
        ("x", "f8"),  # the pose in the map frame at the end of the step
        ("y", "f8"),
        ("yaw", "f8"),
        ("from_x", "f8"),  # and at its start, under the same correction, so that no jump is painted
        ("from_y", "f8"),
        ("from_yaw", "f8"),
        ("speed", "f4"),  # by wheel odometry
        ("turn", "f4"),
        ("gyro", "f4"),
        ("battery", "f4"),
        ("bumper", "?"),
        ("cliff", "?"),  # a cliff sensor saw no floor during the step
        ("roller_off", "?"),  # the cleaning motors stood, so the step swept nothing
        ("charging", "?"),
        ("litter_total", "i2"),  # only a simulator knows it; otherwise UNKNOWN
        ("seen", "i2"),  # how many rows of seen_at are filled, and so on
        ("engaged", "i2"),
        ("removed", "i2"),
        ("ranges", "f4", (SECTORS,)),  # to the nearest return in each sector, from the axle's midpoint; inf for none
        ("hits", "f4", (SECTORS, 2)),  # those returns; this and the rest are in the base frame
        ("seen_at", "f4", (MAX_LITTER, 2)),
        ("engaged_at", "f4", (MAX_LITTER, 2)),
        ("removed_at", "f4", (MAX_LITTER, 2)),
    ],
    align=True,
)


def pose_of(frame: Record) -> Pose:
    return float(frame["x"]), float(frame["y"]), float(frame["yaw"])
