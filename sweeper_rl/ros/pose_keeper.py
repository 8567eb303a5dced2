"""A localiser that restarts has lost its pose. The monitor still has one, and hands it back."""

import math

from geometry_msgs.msg import PoseWithCovarianceStamped

from sweeper_rl.core.geometry import compose
from sweeper_rl.core.types import Pose
from sweeper_rl.ros import messages
from sweeper_rl.ros.live_job import LiveJob
from sweeper_rl.ros.node import SweeperNode

EVERY, TRIES = 0.5, 60  # s; Nav2's AMCL listens only once it is activated
DEVIATION, AGREED = 0.1, 0.5  # m and rad of the pose given; m within which the answer must lie


class PoseKeeper:
    def __init__(self, node: SweeperNode, job: LiveJob) -> None:
        self._node, self._job = node, job
        self._localisers = set[bytes]()
        self._trusted: Pose | None = None  # a correction from before the new localiser could speak
        self._tries, self._since = 0, 0.0
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._topic = node.resolve_topic_name("amcl_pose")
        node.every(EVERY, self._watch)

    def _watch(self) -> None:
        job, tracker = self._job, self._job.senses.locator.tracker
        before = self._localisers
        self._localisers = {bytes(x.endpoint_gid) for x in self._node.get_publishers_info_by_topic(self._topic)}
        if self._localisers - before:
            self._tries, self._since = TRIES, tracker.newest
        odometry, now = tracker.odometry_at(tracker.newest), job.senses.locator.pose_at(tracker.newest)
        if self._tries and self._trusted and job.task and odometry and now:
            pose = compose(self._trusted, odometry)
            if tracker.corrected_at < self._since or math.dist(pose[:2], now[:2]) > AGREED:
                self._tries -= 1
                self._poses.publish(messages.initial_pose(pose, DEVIATION, job.senses.stamp))
                return
        self._tries, self._trusted = 0, tracker.correction if job.task and not job.doubts else None
