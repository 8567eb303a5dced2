"""Bumper, cliff and wheel drop. ROS has no standard message for them, so any base can send three Bools."""

import importlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from std_msgs.msg import Bool

from sweeper_rl.config.schema import Base
from sweeper_rl.ros.messages import SENSOR

HAZARDS = "bumper", "cliff", "wheel_drop"


class Vendor(NamedTuple):
    topic: str
    package: str
    message: str
    read: Callable[[Any], dict[str, bool]]

    @property
    def missing(self) -> str:
        return f"{self.topic} cannot be read without {self.package}; install it, or set base.hazards to plain"

    def kind(self) -> Any:
        """The message's class, or None where its package is not installed."""
        try:
            return getattr(importlib.import_module(f"{self.package}.msg"), self.message)
        except ImportError:
            return None


def _create3(message: Any) -> dict[str, bool]:
    """Its other types, such as the backup limit and proximity, are no danger."""
    present = {detection.type for detection in message.detections}
    return {"bumper": 1 in present, "cliff": 2 in present, "wheel_drop": 4 in present}


def _neato(message: Any) -> dict[str, bool]:
    return {"bumper": any(getattr(message, switch) for switch in message.get_fields_and_field_types())}


VENDORS = {
    "create3": Vendor("hazard_detection", "irobot_create_msgs", "HazardDetectionVector", _create3),
    "neato": Vendor("bump", "neato2_interfaces", "Bump", _neato),
}


def watch_hazards(node: Node, base: Base, names: Iterable[str], on_hazard: Callable[[str, bool], None]) -> str:
    """Call back with each reading of these hazards. Returns what is missing for the vendor's, if anything."""
    names = list(names)
    for name in names:
        node.create_subscription(Bool, name, partial(lambda name, message: on_hazard(name, message.data), name), SENSOR)
    if not (vendor := VENDORS.get(base.hazards)):
        return ""
    if not (kind := vendor.kind()):
        return vendor.missing

    def read(message: Any) -> None:
        for name, present in vendor.read(message).items():
            if name in names:
                on_hazard(name, present)

    node.create_subscription(kind, vendor.topic, read, SENSOR)
    return ""
