"""TF. It needs only one message type, which the rclpy wheels lack until `make setup` builds it."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from sweeper_rl.core.mounts import Mounts
from sweeper_rl.core.types import Pose
from sweeper_rl.ros.io.messages import LATCHED, header, quaternion

STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def transform(stamp: Time, parent: str, child: str, xyz: Sequence[float], rotation: Quaternion) -> TransformStamped:
    offset = Vector3(x=float(xyz[0]), y=float(xyz[1]), z=float(xyz[2]))
    moved = Transform(translation=offset, rotation=rotation)
    return TransformStamped(header=header(stamp, parent), child_frame_id=child, transform=moved)


def planar(stamp: Time, parent: str, child: str, pose: Pose) -> TransformStamped:
    return transform(stamp, parent, child, (*pose[:2], 0.0), quaternion(pose[2]))


@cache
def tf_message() -> Any:
    """The class, or None where it is missing."""
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        return None
    return TFMessage


def tf_topics(node: Node, name: str) -> list[str]:
    """`tf` or `tf_static` in the node's namespace, and then the global one if that is another. Drivers use either."""
    return list(dict.fromkeys(node.resolve_topic_name(topic) for topic in (name, f"/{name}")))


def watch_mounts(node: Node, base_frame: str) -> Mounts:
    mounts = Mounts(base_frame)
    if tf_message():
        own, *shared = tf_topics(node, "tf_static")
        node.create_subscription(tf_message(), own, lambda message: mounts.add(message), STATIC)
        for topic in shared:
            node.create_subscription(tf_message(), topic, lambda message: mounts.add(message, shared=True), STATIC)
    return mounts


class Broadcaster:
    def __init__(self, node: Node) -> None:
        self._node = node
        if not tf_message():
            node.get_logger().warning("TF is off because tf2_msgs is missing; `make setup` builds it")
            return
        self._moving = [node.create_publisher(tf_message(), topic, 100) for topic in tf_topics(node, "tf")]
        self._static = node.create_publisher(tf_message(), "/tf_static", LATCHED)

    def send(self, transforms: list[TransformStamped], static: bool = False) -> None:
        """On the global topic."""
        if tf_message():
            (self._static if static else self._moving[-1]).publish(tf_message()(transforms=transforms))

    def send_beside_drivers(self, link: TransformStamped) -> None:
        """In the namespace if some driver's TF is there. Otherwise on the global topic."""
        if tf_message():
            own, shared = self._moving[0], self._moving[-1]
            publisher = own if self._node.count_publishers(own.topic_name) > 1 else shared
            publisher.publish(tf_message()(transforms=[link]))
