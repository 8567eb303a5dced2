"""Teleop, as Twist or TwistStamped. A process can take only one type on a topic, so this follows the publisher."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy

from sweeper_rl.core.stamped import read_twist
from sweeper_rl.ros.io.messages import COMMAND, NEWEST
from sweeper_rl.safety.gate import Command

TOPIC = "cmd_vel_teleop"
TYPES = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
TURN = 1.5  # s of silence after which a publisher of the other type is given its turn


class Form(NamedTuple):
    message_class: Any
    reliable: bool


USUAL = Form(Twist, reliable=True)  # also while nobody publishes, as `ros2 topic pub` waits for a subscriber


class Teleop:
    """Call `follow_publishers` often. A stamp is never read: the gate times a command from its arrival."""

    def __init__(self, node: Node, on_command: Callable[[Command], None]) -> None:
        self._node, self._on_command, self._name = node, on_command, node.resolve_topic_name(TOPIC)
        self._form, self._active_at = USUAL, time.monotonic()
        self._subscription: Any = None
        self._subscribe(USUAL)

    def follow_publishers(self) -> None:
        wanted = self._wanted()
        if self._subscription is None:
            self._subscribe(wanted)
        elif wanted != self._form:  # the executor frees the old type only after this callback, so subscribe next time
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _wanted(self) -> Form:
        publishers = [x for x in self._node.get_publishers_info_by_topic(self._name) if x.topic_type in TYPES]
        if not publishers:
            return USUAL
        same = [x for x in publishers if TYPES[x.topic_type] is self._form.message_class]
        others = [x for x in publishers if TYPES[x.topic_type] is not self._form.message_class]
        is_quiet = time.monotonic() - self._active_at > TURN
        chosen = others if others and (is_quiet or not same) else same
        reliable = all(x.qos_profile.reliability == ReliabilityPolicy.RELIABLE for x in chosen)
        return Form(TYPES[chosen[0].topic_type], reliable)

    def _subscribe(self, form: Form) -> None:
        qos = COMMAND if form.reliable else NEWEST
        self._subscription = self._node.create_subscription(form.message_class, TOPIC, self._hear, qos)
        self._form, self._active_at = form, time.monotonic()

    def _hear(self, message: Any) -> None:
        self._active_at = time.monotonic()
        self._on_command(Command(*read_twist(message)))
