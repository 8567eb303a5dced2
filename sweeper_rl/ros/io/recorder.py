"""A rosbag2 of a base's own topics, written without the `ros2 bag` command."""

import time
from functools import partial
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Imu, LaserScan

from sweeper_rl.config.schema import Base
from sweeper_rl.ros.io.messages import SENSOR
from sweeper_rl.ros.io.transforms import STATIC, tf_message


class Recorder:
    def __init__(self, node: Node, base: Base, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._node = node
        self._subscriptions: list[Any] = []
        self._types = get_typestore(Stores.LATEST)
        self._writer = Writer(path, version=8)
        self._writer.open()
        self._record(base.cmd_topic, TwistStamped if base.stamped else Twist)
        self._record(base.odom_topic, Odometry)
        self._record(base.scan_topic, LaserScan)
        self._record(base.imu_topic, Imu)
        if tf_message():  # not every installation has the type
            self._record("/tf_static", tf_message(), STATIC)

    def _record(self, topic: str, kind: Any, qos: QoSProfile = SENSOR) -> None:
        package, _, _ = kind.__module__.partition(".")
        type_name = f"{package}/msg/{kind.__name__}"
        connection = self._writer.add_connection(self._node.resolve_topic_name(topic), type_name, typestore=self._types)
        write = partial(self._write, connection)
        self._subscriptions.append(self._node.create_subscription(kind, topic, write, qos, raw=True))

    def _write(self, connection: Any, data: bytes) -> None:
        self._writer.write(connection, time.time_ns(), data)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        self._writer.close()
