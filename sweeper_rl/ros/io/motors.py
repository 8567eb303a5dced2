"""Switches the brush and the vacuum: on `cleaning_motors`, and on the topics that the base's profile names."""

import math
import time

from rclpy.node import Node
from std_msgs.msg import Bool

from sweeper_rl.config.schema import Base
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.vendor_types import vendor_type

TOPIC = "cleaning_motors"
ROOMBA = "main_brush_motor", "side_brush_motor", "vacuum_motor"
REPEAT_EVERY = 1.0  # s; a vendor's topics are not latched, and its driver may start late


class Motors:
    """It says nothing until it is first switched."""

    def __init__(self, node: Node, base: Base) -> None:
        self.are_on: bool | None = None
        self._node = node
        self._latched = node.create_publisher(Bool, TOPIC, LATCHED)
        self._setpoint = vendor_type("create_msgs/msg/MotorSetpoint") if base.motors == "roomba" else None
        self._vendors = [node.create_publisher(self._setpoint, topic, 10) for topic in ROOMBA if self._setpoint]
        self._sent_at = -math.inf
        if base.motors == "roomba" and not self._setpoint:
            node.get_logger().error("the brushes cannot be switched on without create_msgs; source its workspace")

    def switch(self, on: bool) -> None:
        """Call it a few times a second."""
        if on == self.are_on and time.monotonic() - self._sent_at < REPEAT_EVERY:
            return
        if on != self.are_on:
            self._latched.publish(Bool(data=on))
        self.are_on, self._sent_at = on, time.monotonic()
        if self._setpoint:
            for publisher in self._vendors:
                publisher.publish(self._setpoint(duty_cycle=float(on)))

    def close(self) -> None:
        """Its latched word goes with it."""
        for publisher in (self._latched, *self._vendors):
            self._node.destroy_publisher(publisher)
