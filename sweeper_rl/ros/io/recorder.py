"""A rosbag2 of a base's own topics, written without the `ros2 bag` command."""

import time
from functools import partial
from pathlib import Path
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Imu, LaserScan

from sweeper_rl.config.schema import Base
from sweeper_rl.ros.io.messages import SENSOR
from sweeper_rl.ros.io.transforms import STATIC, tf_message


class Recorder:
    def __init__(self, node: Node, base: Base, path: Path) -> None:
        topics = {base.cmd_topic: TwistStamped if base.stamped else Twist, base.odom_topic: Odometry}
        topics |= {base.scan_topic: LaserScan, base.imu_topic: Imu, "/tf_static": tf_message()}
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer, store = Writer(path, version=8), get_typestore(Stores.LATEST)
        self._writer.open()
        self._node, self._subscriptions = node, []
        for topic, kind in topics.items():
            if kind:
                name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
                connection = self._writer.add_connection(node.resolve_topic_name(topic), name, typestore=store)
                qos = STATIC if topic == "/tf_static" else SENSOR
                write = partial(self._write, connection)
                self._subscriptions.append(node.create_subscription(kind, topic, write, qos, raw=True))

    def _write(self, connection: Any, data: bytes) -> None:
        self._writer.write(connection, time.time_ns(), data)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        self._writer.close()
