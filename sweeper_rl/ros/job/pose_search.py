"""Searches the map for a robot that has no pose, and tells the localiser and the other nodes where it is."""

import math
import time

from geometry_msgs.msg import PoseWithCovarianceStamped

from sweeper_rl.core.geometry import compose
from sweeper_rl.core.stamped import seconds
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.searcher import Searcher
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.job.live_coverage import LiveCoverage
from sweeper_rl.ros.nodes.base import SweeperNode

DEVIATION = 0.05  # m and rad
TELL_EVERY = 0.5  # s; Nav2's AMCL listens only once it is activated


class PoseSearch:
    def __init__(self, node: SweeperNode, live: LiveCoverage, last_pose: Pose | None) -> None:
        """It looks first where the robot was before a restart, and then on the dock."""
        finds_start = node.option("find_start", False, "search the map for the first pose, instead of waiting for it")
        dock = live.home.places.dock
        self.searcher = Searcher(
            live.tracker, finds_start, list(filter(None, [last_pose, dock.pose if dock else None]))
        )
        self._node, self._live = node, live
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._told_at = -math.inf

    def step(self) -> None:
        self.searcher.update(self._live.config.safety.lost_share, steps=1)
        if not self.searcher.found or time.monotonic() - self._told_at < TELL_EVERY:
            return
        stamp = self._live.senses.stamp
        if odometry := self._live.tracker.odometry.at(seconds(stamp)):
            self._told_at = time.monotonic()
            pose = compose(self.searcher.found, odometry)
            self._poses.publish(messages.initial_pose(pose, DEVIATION, stamp))
            self._node.get_logger().info("found itself at {:.2f} {:.2f} {:.2f}".format(*pose), throttle_duration_sec=5)
