"""A particle filter with AMCL's topics, QoS and update rule, so that the stack runs without Nav2."""

import math

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from rclpy.time import Time
from std_srvs.srv import Empty

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.core.scene import Scene
from sweeper_rl.core.stamped import read_pose, seconds
from sweeper_rl.estimate.particles import ParticleFilter
from sweeper_rl.ros import messages
from sweeper_rl.ros.arguments import read_start
from sweeper_rl.ros.locator import Locator, Scan, follow_map
from sweeper_rl.ros.messages import LATCHED, MAP, ODOM
from sweeper_rl.ros.node import SweeperNode
from sweeper_rl.ros.transforms import Broadcaster, planar

TRANSFORM_TOLERANCE = Duration(seconds=1)  # AMCL dates its correction this far ahead
PLANAR = [0, 1, 5]  # x, y and yaw among a covariance's six axes
START_DEVIATIONS = 0.15, 0.15, 0.15  # m and rad, of a robot that was put down by hand


class Localizer(SweeperNode):
    def __init__(self) -> None:
        super().__init__("localizer")
        self._filter, self._tf = ParticleFilter(), Broadcaster(self)
        self._scan: Scan | None = None  # waiting for the odometry of its moment
        self._started_at = -1.0
        self._poses = self.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        follow_map(self, self.option("map", "", "a ROS map's YAML to use, and to serve on `map`"), self._on_map)
        if start := read_start(self.option("start", "", "`X Y YAW` on the map, in place of `initialpose`")):
            self._filter.set_pose(start, np.array(START_DEVIATIONS), None)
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
        stamp, tracker = seconds(message.header.stamp), self._locator.tracker
        self._started_at = stamp if stamp < tracker.newest + 1 else -1.0  # RViz may be on another clock
        self._filter.set_pose(pose, np.sqrt(np.abs(variances)), tracker.odometry_at(stamp))

    def _on_scan(self, scan: Scan) -> None:
        self._scan = scan
        self._update()

    def _update(self) -> None:
        scan, locator = self._scan, self._locator
        if not scan or scan.t < self._started_at or not (odometry := locator.tracker.odometry_at(scan.t)):
            return
        self._scan = None
        if not scan.blind and (estimate := self._filter.update(odometry, scan.points)):
            locator.tracker.add_pose(scan.t, estimate.pose)
            message = PoseWithCovarianceStamped(header=messages.header(scan.stamp, MAP))
            message.pose.pose = messages.pose_message(estimate.pose)
            message.pose.covariance.reshape(6, 6)[np.ix_(PLANAR, PLANAR)] = estimate.covariance
            self._poses.publish(message)
        if (pose := locator.pose_at(scan.t)) and (raw := locator.raw.odometry_at(scan.t)):
            valid_until = (Time.from_msg(scan.stamp) + TRANSFORM_TOLERANCE).to_msg()
            self._tf.send([planar(valid_until, MAP, ODOM, compose(pose, invert(raw)))])


NODE = Localizer
