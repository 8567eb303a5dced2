"""The topics on which bases report a bump, a cliff or a dropped wheel, and how to read each.

ROS has no standard message for these, so any base can send three Bools. A profile adds its vendor's own topics.
"""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node

from sweeper_rl.config.schema import Base
from sweeper_rl.ros.io.messages import SENSOR
from sweeper_rl.ros.io.vendor_types import vendor_type
from sweeper_rl.safety.hazard_readings import Hazard, Hazards


class Cadence(Enum):
    """When a sound source publishes, and so what its silence means."""

    OPTIONAL = auto()  # the base need not have it
    STEADY = auto()  # several times a second
    STEADY_OR_ON_CHANGE = auto()  # as the base is configured
    WHILE_PRESENT = auto()  # several times a second during the hazard, and never otherwise


class Source(NamedTuple):
    topic: str
    type_name: str
    reports: set[Hazard]
    read: Callable[[Any], Hazards]
    cadence: Cadence
    if_missing: str = "start the base's driver"
    is_empty: Callable[[Any], bool] = lambda _: False  # a message that would never be repeated as a change

    @property
    def package(self) -> str:
        return self.type_name.partition("/")[0]

    def message_class(self) -> Any:
        """None where its package is not installed."""
        return vendor_type(self.type_name)


def _if_any(hazard: Hazard, *switches: bool) -> Hazards:
    return frozenset([hazard] if any(switches) else [])


def _bool_source(hazard: Hazard) -> Source:
    return Source(hazard.value, "std_msgs/msg/Bool", {hazard}, lambda x: _if_any(hazard, x.data), Cadence.OPTIONAL)


def _read_create3(message: Any) -> Hazards:
    """Its other types are no danger. The backup limit, 0, stands from every start until the base has driven forward."""
    dangers = {1: Hazard.BUMPER, 2: Hazard.CLIFF, 4: Hazard.WHEEL_DROP}
    return frozenset(dangers[x.type] for x in message.detections if x.type in dangers)


def _read_neato_bump(message: Any) -> Hazards:
    return _if_any(Hazard.BUMPER, message.left_front, message.left_side, message.right_front, message.right_side)


def _read_roomba_bumper(message: Any) -> Hazards:
    """Its light sensors tell of things that are near, not touched."""
    return _if_any(Hazard.BUMPER, message.is_left_pressed, message.is_right_pressed)


def _read_roomba_cliff(message: Any) -> Hazards:
    left = message.is_cliff_left, message.is_cliff_front_left
    right = message.is_cliff_right, message.is_cliff_front_right
    return _if_any(Hazard.CLIFF, *left, *right)


def _read_roomba_wheeldrop(_message: Any) -> Hazards:
    return frozenset([Hazard.WHEEL_DROP])


EMERGENCY_STOP = _bool_source(Hazard.EMERGENCY_STOP)
BOOLS = [_bool_source(hazard) for hazard in (Hazard.BUMPER, Hazard.CLIFF, Hazard.WHEEL_DROP)]
VENDORS: dict[str, list[Source]] = {
    "plain": [],
    "create3": [
        Source(
            "hazard_detection",
            "irobot_create_msgs/msg/HazardDetectionVector",
            {Hazard.BUMPER, Hazard.CLIFF, Hazard.WHEEL_DROP},
            _read_create3,
            Cadence.STEADY_OR_ON_CHANGE,  # on change by default, since firmware H.2.5
            if_missing="start the base (on a TurtleBot 4, also enable the topic in republisher.yaml)",
            is_empty=lambda message: not message.detections,
        )
    ],
    "neato": [Source("bump", "neato2_interfaces/msg/Bump", {Hazard.BUMPER}, _read_neato_bump, Cadence.STEADY)],
    "roomba": [
        Source("bumper", "create_msgs/msg/Bumper", {Hazard.BUMPER}, _read_roomba_bumper, Cadence.STEADY),
        Source("cliff", "create_msgs/msg/Cliff", {Hazard.CLIFF}, _read_roomba_cliff, Cadence.STEADY),
        Source("wheeldrop", "std_msgs/msg/Empty", {Hazard.WHEEL_DROP}, _read_roomba_wheeldrop, Cadence.WHILE_PRESENT),
    ],
}


def hazard_sources(base: Base) -> list[Source]:
    """A process can subscribe to a topic with only one type, so a vendor's topic replaces the Bool of its name."""
    return list({source.topic: source for source in (*BOOLS, *VENDORS[base.hazards])}.values())


class StepHazards:
    """The bumps and cliffs of each step of a job. The gate must miss nothing, and uses `StopTopics` instead.

    A hazard lasts until its topic takes it back, since a base may report only changes, or less often than it steps.
    """

    def __init__(self, node: Node, base: Base) -> None:
        self._lasting: dict[str, Hazards] = {}  # by topic
        self._heard: set[Hazard] = set()  # in this step, however briefly
        for source in hazard_sources(base):
            if source.reports & {Hazard.BUMPER, Hazard.CLIFF} and (message_class := source.message_class()):
                node.create_subscription(message_class, source.topic, partial(self._hear, source), SENSOR)

    def end_step(self) -> Hazards:
        """Those present at any moment since the last call."""
        heard, self._heard = self._heard, set()
        return frozenset(heard).union(*self._lasting.values())

    def _hear(self, source: Source, message: Any) -> None:
        self._lasting[source.topic] = present = source.read(message)
        self._heard |= present
