"""A particle filter with AMCL's topics, QoS and update rule, so that the stack runs without Nav2."""

import math
from collections import deque

import numpy as np
from builtin_interfaces.msg import Time as Stamp
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from rclpy.time import Time
from std_srvs.srv import Empty

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.core.stamped import read_pose, seconds
from sweeper_rl.estimate.particles import PUT_DOWN_BY_HAND, ParticleFilter
from sweeper_rl.estimate.tracker import WAITING_SCANS, Returns
from sweeper_rl.maps.scene import Scene
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.locator import Locator, Scan, follow_map
from sweeper_rl.ros.io.messages import LATCHED, MAP
from sweeper_rl.ros.io.transforms import Broadcaster, planar
from sweeper_rl.ros.launch.arguments import read_start
from sweeper_rl.ros.nodes.base import SweeperNode

TRANSFORM_TOLERANCE = Duration(seconds=1)  # AMCL dates its correction this far ahead
PLANAR = [0, 1, 5]  # x, y and yaw among a covariance's six axes


class Localizer(SweeperNode):
    def __init__(self) -> None:
        super().__init__("localizer")
        self._filter, self._tf = ParticleFilter(), Broadcaster(self)
        self._recent: deque[Scan] = deque(maxlen=WAITING_SCANS)
        self._weighed: Returns | None = None
        self._started_at = -1.0
        self._poses = self.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        follow_map(self, self.option("map", "", "a ROS map's YAML to use, and to serve on `map`"), self._on_map)
        if start := read_start(self.option("start", "", "`X Y YAW` on the map, in place of `initialpose`")):
            self._filter.set_pose(start, np.full(3, PUT_DOWN_BY_HAND), None)
        self.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, 10)
        self._locator = Locator(self, self.read_config(), lambda _: self._update(), self._on_scan)
        self.create_service(Empty, "request_nomotion_update", self._force)

    def _force(self, _request: Empty.Request, response: Empty.Response) -> Empty.Response:
        self._filter.forced = True
        return response

    def _on_map(self, scene: Scene, stamp: float) -> None:
        self._filter.set_map(scene)
        if math.isinf(stamp):  # from the file
            message = messages.map_message(scene, self.get_clock().now().to_msg())
            self.create_publisher(OccupancyGrid, "map", LATCHED).publish(message)

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        pose, variances = read_pose(message.pose.pose), message.pose.covariance[[0, 7, 35]]
        if message.header.frame_id.lstrip("/") != MAP or not np.isfinite([pose, variances]).all():
            self.get_logger().warning(f"ignored an initial pose: it must be finite and in the frame `{MAP}`")
            return
        stamp, odometry = seconds(message.header.stamp), self._locator.tracker.odometry
        self._started_at = stamp if stamp < odometry.newest + 1 else -1.0  # RViz may be on another clock
        self._filter.set_pose(pose, np.sqrt(np.abs(variances)), odometry.at(stamp))

    def _on_scan(self, scan: Scan) -> None:
        self._recent.append(scan)
        self._update()

    def _stamp_of(self, returns: Returns) -> Stamp:
        """To the nanosecond, which a float cannot hold."""
        return min(self._recent, key=lambda scan: abs(scan.t - returns.stamp)).stamp

    def _update(self) -> None:
        """With each scan, once odometry has reached its moment."""
        tracker = self._locator.tracker
        if (scan := tracker.scan) is self._weighed or not scan or scan.stamp < self._started_at:
            return
        self._weighed, self._started_at = scan, -1.0
        odometry, raw = tracker.odometry.at(scan.stamp), self._locator.raw.at(scan.stamp)
        if not (odometry and raw):
            return
        if estimate := self._filter.update(odometry, scan.points):
            tracker.add_pose(scan.stamp, estimate.pose)
            message = PoseWithCovarianceStamped(header=messages.header(self._stamp_of(scan), MAP))
            message.pose.pose = messages.pose_message(estimate.pose)
            message.pose.covariance.reshape(6, 6)[np.ix_(PLANAR, PLANAR)] = estimate.covariance
            self._poses.publish(message)
        if pose := tracker.pose_at(scan.stamp):
            valid_until = (Time.from_msg(self._stamp_of(scan)) + TRANSFORM_TOLERANCE).to_msg()
            link = planar(valid_until, MAP, self._locator.odom_frame, compose(pose, invert(raw)))
            self._tf.send_beside_drivers(link)


NODE = Localizer
