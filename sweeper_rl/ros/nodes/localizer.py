"""A particle filter with AMCL's topics, QoS and update rule, so that the stack runs without Nav2."""

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.duration import Duration
from rclpy.time import Time
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Empty

from sweeper_rl.errors import UserError
from sweeper_rl.estimate.particles import ParticleFilter
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.ros import messages
from sweeper_rl.ros.messages import LATCHED, MAP, NEWEST, ODOM, SENSOR
from sweeper_rl.ros.node import SweeperNode
from sweeper_rl.ros.transforms import Broadcaster, planar

TRANSFORM_TOLERANCE = Duration(seconds=1)  # AMCL dates its correction this far ahead
PLANAR = [0, 1, 5]  # x, y and yaw among a covariance's six axes


class Localizer(SweeperNode):
    def __init__(self) -> None:
        super().__init__("localizer")
        self._filter, self._tracker, self._tf = ParticleFilter(), PoseTracker(), Broadcaster(self)
        self._scan: LaserScan | None = None  # waiting for the odometry of its moment
        self._poses = self.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self.create_subscription(OccupancyGrid, "map", self._on_map, LATCHED)
        self.create_subscription(PoseWithCovarianceStamped, "initialpose", self._on_initial_pose, 10)
        self.create_subscription(LaserScan, "scan", self._on_scan, NEWEST)
        self.create_subscription(Odometry, "odom", self._on_odometry, SENSOR)
        self.create_service(Empty, "request_nomotion_update", self._force)
        self._started_at = -1.0

    def _force(self, _request: Empty.Request, response: Empty.Response) -> Empty.Response:
        self._filter.forced = True
        return response

    def _on_map(self, message: OccupancyGrid) -> None:
        try:
            self._filter.set_map(messages.read_map(message))
        except UserError as error:
            self.get_logger().error(str(error))

    def _on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        pose, variances = messages.read_pose(message.pose.pose), message.pose.covariance[[0, 7, 35]]
        if message.header.frame_id != MAP or not np.isfinite([pose, variances]).all():
            self.get_logger().warning(f"ignored an initial pose: it must be finite and in the frame `{MAP}`")
            return
        stamp = messages.seconds(message.header.stamp)
        self._started_at = stamp if stamp < self._tracker.newest + 1 else -1.0  # RViz may be on another clock
        self._filter.set_pose(pose, np.sqrt(np.abs(variances)), self._tracker.odometry_at(stamp))

    def _on_scan(self, message: LaserScan) -> None:
        self._scan = message
        self._update()

    def _on_odometry(self, message: Odometry) -> None:
        self._tracker.add_odometry(messages.seconds(message.header.stamp), messages.read_pose(message.pose.pose))
        self._update()

    def _update(self) -> None:
        if self._scan is None:
            return
        scan, now = self._scan, messages.seconds(self._scan.header.stamp)
        if now < self._started_at or not (odometry := self._tracker.odometry_at(now)):
            return
        self._scan = None
        if estimate := self._filter.update(odometry, messages.read_scan(scan)):
            self._tracker.add_pose(now, estimate.pose)
            message = PoseWithCovarianceStamped(header=messages.header(scan.header.stamp, MAP))
            message.pose.pose = messages.pose_message(estimate.pose)
            message.pose.covariance.reshape(6, 6)[np.ix_(PLANAR, PLANAR)] = estimate.covariance
            self._poses.publish(message)
        if self._tracker.correction:
            valid_until = (Time.from_msg(scan.header.stamp) + TRANSFORM_TOLERANCE).to_msg()
            self._tf.send([planar(valid_until, MAP, ODOM, self._tracker.correction)])


NODE = Localizer
