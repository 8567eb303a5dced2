"""Odometry and scans from any base, in true units and the base's frame, and the pose on the map that goes with them."""

import math
from collections.abc import Callable
from typing import NamedTuple

from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import is_calibrated, to_true
from sweeper_rl.core.geometry import advance, between, compose
from sweeper_rl.core.own_parts import OwnParts
from sweeper_rl.core.scan import Mount, is_blind, lidar_mount, read_scan
from sweeper_rl.core.stamped import read_pose, read_twist, seconds
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.odometry import OdometryHistory
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.scene import Scene
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import LATCHED, NEWEST, ODOM, SENSOR
from sweeper_rl.ros.io.rough_poses import RoughPoses, watch_given_poses
from sweeper_rl.ros.io.transforms import watch_mounts

SPIKE = 4  # times the top turn rate; some drivers report one as the heading wraps
FORESEEN = 0.15  # s at most


class Motion(NamedTuple):
    stamp: Time
    t: float
    pose: Pose
    speed: float
    turn: float


class Scan:
    def __init__(self, message: LaserScan, mount: Mount, radius: float, own_parts: OwnParts | None = None) -> None:
        """`own_parts` holds what earlier scans have shown of the robot itself."""
        self.message, self.mount = message, mount
        self.stamp, self.t = message.header.stamp, seconds(message.header.stamp)
        # [return, xy] in the base frame at the scan's stamp
        self.points: Floats = (own_parts or OwnParts(radius)).remove(mount.to_base(read_scan(message)))

    @property
    def blind(self) -> bool:
        return is_blind(len(self.points), len(self.message.ranges))


class Locator:
    """It subscribes to odometry last, and the executor serves in order, so a step's other messages come first."""

    def __init__(
        self, node: Node, config: Config, on_motion: Callable[[Motion], None], on_scan: Callable[[Scan], None],
        tracker: PoseTracker | None = None,
    ) -> None:  # fmt: skip
        """Given a `tracker`, it feeds that with the localiser's poses too."""
        self.tracker = tracker or PoseTracker()
        self.raw = OdometryHistory()  # as the base and its TF tell it
        self.odom_frame = ODOM
        self.scan: Scan | None = None
        self.mounts = watch_mounts(node, config.base.frame)
        self._robot, self._on_motion, self._on_scan = config.robot, on_motion, on_scan
        self._to_true = to_true(config.robot) if is_calibrated(config.robot) and not config.base.odom_fused else None
        self._own_parts = OwnParts(config.robot.radius)
        self._last: Motion | None = None
        self._localiser = RoughPoses(node, self.tracker.add_pose) if tracker else None
        if tracker:
            watch_given_poses(node, tracker.add_given_pose)
        self._followed: Pose | None = None  # the localiser's TF
        node.create_subscription(LaserScan, config.base.scan_topic, self._read_scan, NEWEST)
        node.create_subscription(Odometry, config.base.odom_topic, self._read_odometry, SENSOR)

    def pose_at(self, t: float) -> Pose | None:
        """On the map. A moment that odometry has yet to reach is foreseen from the latest speeds."""
        if self.tracker.is_astray or not (self._last and (pose := self.tracker.pose_at(t))):
            return None
        ahead = min(max(t - self._last.t, 0.0), FORESEEN)
        return advance(pose, self._last.speed * ahead, self._last.turn * ahead)

    def _read_scan(self, message: LaserScan) -> None:
        mount = self.mounts.find(message.header.frame_id) or lidar_mount(self._robot)
        self.scan = Scan(message, mount, self._robot.radius, self._own_parts)
        if not self.scan.blind:
            self.tracker.add_scan(self.scan.t, self.scan.points)
        self._on_scan(self.scan)

    def _read_odometry(self, message: Odometry) -> None:
        t, raw, (speed, turn) = seconds(message.header.stamp), read_pose(message.pose.pose), read_twist(message.twist)
        if not all(map(math.isfinite, (*raw, speed, turn))):
            return
        last = self._last or Motion(message.header.stamp, t, raw, 0.0, 0.0)
        ahead, aside, turned = between(self.raw.latest.pose if self.raw.latest else raw, raw)
        pose, travel = raw, math.copysign(math.hypot(ahead, aside), ahead)
        if t > last.t and (speed == turn == 0 or abs(turn) > SPIKE * self._robot.max_turn):
            speed, turn = travel / (t - last.t), turned / (t - last.t)
        if self._to_true is not None:
            pose = advance(last.pose, *(self._to_true @ (travel, turned)).tolist())
            speed, turn = (self._to_true @ (speed, turn)).tolist()
        self._last = Motion(message.header.stamp, t, pose, speed, turn)
        self.odom_frame = message.header.frame_id.lstrip("/") or ODOM
        self.raw.add(t, raw)
        self.tracker.add_odometry(t, pose)
        self._follow_tf(t, raw)
        self._on_motion(self._last)

    def _follow_tf(self, t: float, raw: Pose) -> None:
        """Localisers repeat their TF, so only a change in it is a new pose."""
        correction = self._localiser.correction(self.odom_frame) if self._localiser else None
        if correction and (correction != self._followed or not self.tracker.correction):
            self._followed = correction
            self.tracker.add_pose(t, compose(correction, raw))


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
