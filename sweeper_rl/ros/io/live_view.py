"""What the monitor knows and a viewer wants: the refined pose, and the things that are not on the map."""

import time

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.maps.floor import CELL
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.ros.io import messages

OBSTACLES_EVERY = 0.5  # s
SKIP = 2  # cells; looking at each would take a large home too long
DOT = 4  # cells across
MOST_DOTS = 5000


class LiveView:
    """It costs nothing while no one listens."""

    def __init__(self, node: Node) -> None:
        self._poses = node.create_publisher(PoseStamped, "robot_pose", 10)
        self._obstacles = node.create_publisher(PointCloud2, "obstacles", 1)
        self._shown_at = 0.0

    def show(self, coverage: Coverage, pose: Pose, stamp: Time) -> None:
        header = messages.header(stamp, messages.MAP)
        if self._poses.get_subscription_count():
            self._poses.publish(PoseStamped(header=header, pose=messages.pose_message(pose)))
        if time.monotonic() > self._shown_at + OBSTACLES_EVERY and self._obstacles.get_subscription_count():
            self._shown_at = time.monotonic()
            self._obstacles.publish(messages.disc_cloud(_discs(coverage), header))


def _discs(coverage: Coverage) -> Floats:
    """[disc, (x, y, radius)]: small ones for what stands, and one for each mover."""
    free = coverage.map.obstacles.field.free[::SKIP, ::SKIP]
    cells = np.column_stack(np.divmod(np.flatnonzero(~free), free.shape[1]))
    rows, columns = np.unique(cells // (DOT // SKIP), axis=0)[:MOST_DOTS].T
    centres = coverage.map.cells.coarser(DOT).centres(rows, columns)
    movers = np.reshape([mover.disc for mover in coverage.surroundings.movers.known], (-1, 3))
    return np.vstack([np.column_stack([centres, np.full(len(centres), DOT * CELL / 2)]), movers])
