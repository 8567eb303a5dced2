"""Publishing TF. It needs only one message type, which the rclpy wheels lack until `make setup` builds it."""

from collections.abc import Sequence

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.node import Node

from sweeper_rl.core.types import Pose
from sweeper_rl.ros.messages import LATCHED, header, quaternion


def transform(stamp: Time, parent: str, child: str, xyz: Sequence[float], rotation: Quaternion) -> TransformStamped:
    offset = Vector3(x=float(xyz[0]), y=float(xyz[1]), z=float(xyz[2]))
    moved = Transform(translation=offset, rotation=rotation)
    return TransformStamped(header=header(stamp, parent), child_frame_id=child, transform=moved)


def planar(stamp: Time, parent: str, child: str, pose: Pose) -> TransformStamped:
    return transform(stamp, parent, child, (*pose[:2], 0.0), quaternion(pose[2]))


class Broadcaster:
    def __init__(self, node: Node) -> None:
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            node.get_logger().warning("TF is off because tf2_msgs is missing; `make setup` builds it")
            self._type = None
            return
        self._type = TFMessage
        self._moving = node.create_publisher(TFMessage, "/tf", 100)
        self._static = node.create_publisher(TFMessage, "/tf_static", LATCHED)

    def send(self, transforms: list[TransformStamped], static: bool = False) -> None:
        if self._type:
            (self._static if static else self._moving).publish(self._type(transforms=transforms))
