"""Tells a localiser where the robot is: at the start, and again if the localiser restarts or goes astray."""

import math

from geometry_msgs.msg import PoseWithCovarianceStamped

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.particles import PUT_DOWN_BY_HAND
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.job.live_coverage import LiveCoverage
from sweeper_rl.ros.nodes.base import SweeperNode

EVERY, TRIES = 0.5, 60  # s; Nav2's AMCL listens only once it is activated
DEVIATION = 0.1  # m and rad, of a pose that is handed back
AGREED = 0.5  # m within which the answer must lie
OWN_LISTENERS = "reward_monitor", "policy", "safety_gate"


class PoseKeeper:
    """Nav2's own `set_initial_pose` puts every particle on one point, so the start goes by `initialpose` instead."""

    def __init__(self, node: SweeperNode, live: LiveCoverage, start: Pose | None = None) -> None:
        self._node, self._live, self._tracker = node, live, live.tracker
        self._start = start
        self._start_correction: Pose | None = None  # so that the robot may be driven before the localiser listens
        self._start_told_at = math.inf
        self._localisers = set[bytes]()
        self._trusted: Pose | None = None  # a correction from before the new localiser could speak
        self._tries, self._new_since = 0, 0.0
        self._overruled_at = -math.inf
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._topic = node.resolve_topic_name("amcl_pose")
        node.every(EVERY, self._watch)

    def _watch(self) -> None:
        if not (odometry := self._tracker.odometry.latest):
            return
        if self._start:
            self._give_start(self._start, odometry.pose)
        else:
            self._hand_back(odometry.pose)

    def _give_start(self, start: Pose, odometry: Pose) -> None:
        self._start_correction = self._start_correction or compose(start, invert(odometry))
        pose = compose(self._start_correction, odometry)
        if self._agrees(pose) or self._tracker.corrected_at > self._start_told_at:
            self._start = None
        elif self._a_localiser_listens():
            self._start_told_at = min(self._start_told_at, self._tracker.odometry.newest)
            self._tell(pose, PUT_DOWN_BY_HAND)

    def _hand_back(self, odometry: Pose) -> None:
        before = self._localisers
        self._localisers = {bytes(x.endpoint_gid) for x in self._node.get_publishers_info_by_topic(self._topic)}
        if self._localisers - before:
            self._tries, self._new_since = TRIES, self._tracker.odometry.newest
        if self._tries and self._trusted and self._live.coverage:
            pose = compose(self._trusted, odometry)
            if self._tracker.corrected_at < self._new_since or not self._agrees(pose):
                self._tries -= 1
                self._tell(pose, DEVIATION)
                return
        self._tries = 0
        if self._tracker.overruled and self._tracker.corrected_at > self._overruled_at and self._tracker.correction:
            self._overruled_at = self._tracker.odometry.newest
            self._tell(compose(self._tracker.correction, odometry), DEVIATION)
        self._trusted = self._tracker.correction if self._live.coverage and not self._tracker.doubts else None

    def _a_localiser_listens(self) -> bool:
        listeners = self._node.get_subscriptions_info_by_topic(self._poses.topic_name)
        return any(listener.node_name not in OWN_LISTENERS for listener in listeners)

    def _agrees(self, pose: Pose) -> bool:
        estimate = self._tracker.pose_at(self._tracker.odometry.newest)
        return estimate is not None and math.dist(pose[:2], estimate[:2]) <= AGREED

    def _tell(self, pose: Pose, deviation: float) -> None:
        self._poses.publish(messages.initial_pose(pose, deviation, self._live.senses.stamp))
