"""What a localiser says: its poses on `amcl_pose` or, from one that has no such topic, its TF from map to odom."""

import math
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Point, PoseWithCovarianceStamped
from geometry_msgs.msg import Pose as PoseMessage
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from sweeper_rl.core.mounts import unprefixed
from sweeper_rl.core.stamped import read_pose, seconds
from sweeper_rl.core.types import Pose
from sweeper_rl.ros.io.messages import LATCHED, MAP, SENSOR
from sweeper_rl.ros.io.transforms import STATIC, tf_message, tf_topics

LOOK_EVERY = 0.5  # s


class RoughPoses:
    def __init__(self, node: Node, on_pose: Callable[[float, Pose], None]) -> None:
        self._node, self._on_pose = node, on_pose
        self._topic = node.create_subscription(PoseWithCovarianceStamped, "amcl_pose", self._read, LATCHED).topic_name
        self._has_spoken = False
        self._corrections: dict[str, Pose] = {}  # by odometry frame
        self._tf: list[Any] = []
        node.create_timer(LOOK_EVERY, self._choose_source, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def correction(self, odom_frame: str) -> Pose | None:
        """That frame's pose on the map, by TF. None while there are poses, which tell their moment exactly."""
        return self._corrections.get(odom_frame)

    def _read(self, message: PoseWithCovarianceStamped) -> None:
        if all(map(math.isfinite, pose := read_pose(message.pose.pose))):
            self._has_spoken = True
            self._corrections.clear()
            self._on_pose(seconds(message.header.stamp), pose)

    def _choose_source(self) -> None:
        """TF is busy, and costs a Python node much of a core, so it is heard only when it is needed."""
        if not self._node.count_publishers(self._topic):
            self._has_spoken = False
        if self._has_spoken:
            while self._tf:
                self._node.destroy_subscription(self._tf.pop())
        elif tf_message() and not self._tf:
            self._tf = [
                self._node.create_subscription(tf_message(), topic, self._read_tf, qos)
                for name, qos in (("tf", SENSOR), ("tf_static", STATIC))
                for topic in tf_topics(self._node, name)
            ]

    def _read_tf(self, message: Any) -> None:
        for link in message.transforms:
            if unprefixed(link.header.frame_id) == MAP and not self._has_spoken:
                at = link.transform.translation
                pose = read_pose(PoseMessage(position=Point(x=at.x, y=at.y), orientation=link.transform.rotation))
                if all(map(math.isfinite, pose)):
                    self._corrections[link.child_frame_id.lstrip("/")] = pose


def watch_given_poses(node: Node, on_pose: Callable[[float, Pose], None]) -> None:
    """Those on `initialpose`: a user's, or the one that the robot found."""

    def read(message: PoseWithCovarianceStamped) -> None:
        pose = read_pose(message.pose.pose)
        if unprefixed(message.header.frame_id) == MAP and all(map(math.isfinite, pose)):
            on_pose(seconds(message.header.stamp), pose)

    node.create_subscription(PoseWithCovarianceStamped, "initialpose", read, 1)
