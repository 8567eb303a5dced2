"""Odometry and scans from any base, in true units and the base's frame, and the pose on the map that goes with them."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import is_calibrated, to_true
from sweeper_rl.core.geometry import advance, between, compose
from sweeper_rl.core.mapfile import load_map
from sweeper_rl.core.scan import Mount, beyond_body, is_blind, lidar_mount, read_scan
from sweeper_rl.core.scene import Scene
from sweeper_rl.core.stamped import read_pose, read_twist, seconds
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.ros import messages
from sweeper_rl.ros.messages import LATCHED, NEWEST, SENSOR
from sweeper_rl.ros.transforms import watch_mounts

SPIKE = 4  # times the top turn rate; some drivers report one as the heading wraps


class Motion(NamedTuple):
    stamp: Time
    t: float
    pose: Pose
    speed: float
    turn: float


class Scan:
    def __init__(self, message: LaserScan, mount: Mount, radius: float) -> None:
        self.stamp, self.t = message.header.stamp, seconds(message.header.stamp)
        self._message, self._mount, self._radius = message, mount, radius

    @cached_property
    def points(self) -> Floats:
        """[return, xy] in the base frame at the scan's stamp."""
        return beyond_body(self._mount.to_base(read_scan(self._message)), self._radius)

    @property
    def blind(self) -> bool:
        return is_blind(len(self.points), len(self._message.ranges))


class Locator:
    """It subscribes to odometry last, and the executor serves in order, so a step's other messages come first."""

    def __init__(
        self, node: Node, config: Config, on_motion: Callable[[Motion], None], on_scan: Callable[[Scan], None]
    ) -> None:
        self.tracker, self.raw = PoseTracker(), PoseTracker()  # `raw` is odometry as the base and its TF tell it
        self.scan: Scan | None = None
        self._robot, self._on_motion, self._on_scan = config.robot, on_motion, on_scan
        self._to_true = to_true(config.robot) if is_calibrated(config.robot) and not config.base.odom_fused else None
        self._last: tuple[Motion, Pose] | None = None
        self._mounts, self._node = watch_mounts(node, config.base.frame), node
        node.create_subscription(LaserScan, config.base.scan_topic, self._read_scan, NEWEST)
        node.create_subscription(Odometry, config.base.odom_topic, self._read_odometry, SENSOR)

    def pose_at(self, t: float) -> Pose | None:
        """On the map. A moment that odometry has yet to reach counts as its latest."""
        odometry = self.tracker.odometry_at(min(t, self.tracker.newest))
        return compose(self.tracker.correction, odometry) if self.tracker.correction and odometry else None

    def take_pose(self, message: PoseWithCovarianceStamped) -> None:
        if all(map(math.isfinite, pose := read_pose(message.pose.pose))):
            self.tracker.add_pose(seconds(message.header.stamp), pose)

    def _read_scan(self, message: LaserScan) -> None:
        mount = self._mounts.find(message.header.frame_id) or lidar_mount(self._robot)
        self.scan = Scan(message, mount, self._robot.radius)
        self._on_scan(self.scan)

    def _read_odometry(self, message: Odometry) -> None:
        t, raw, (speed, turn) = seconds(message.header.stamp), read_pose(message.pose.pose), read_twist(message.twist)
        if not all(map(math.isfinite, (*raw, speed, turn))):
            return
        last, raw_before = self._last or (Motion(message.header.stamp, t, raw, 0.0, 0.0), raw)
        ahead, aside, turned = between(raw_before, raw)
        pose, travel = raw, math.copysign(math.hypot(ahead, aside), ahead)
        if t > last.t and (speed == turn == 0 or abs(turn) > SPIKE * self._robot.max_turn):
            speed, turn = travel / (t - last.t), turned / (t - last.t)
        if self._to_true is not None:
            pose = advance(last.pose, *(self._to_true @ (travel, turned)).tolist())
            speed, turn = (self._to_true @ (speed, turn)).tolist()
        self._last = Motion(message.header.stamp, t, pose, speed, turn), raw
        self.raw.add_odometry(t, raw)
        self.tracker.add_odometry(t, pose)
        self._on_motion(self._last[0])


def follow_map(node: Node, path: str, on_map: Callable[[Scene, float], None]) -> None:
    """Give each map and its stamp. A file comes first: on the topic, unexplored grey may already count as free."""

    def read(message: OccupancyGrid) -> None:
        try:
            scene = messages.read_map(message)
        except UserError as error:
            node.get_logger().error(str(error))
        else:
            on_map(scene, seconds(message.header.stamp))

    if path:
        on_map(load_map(path, quiet=True), math.inf)
    else:
        node.create_subscription(OccupancyGrid, "map", read, LATCHED)
