"""Hearing every hazard and emergency stop, however it is published, and noticing when one could not be heard."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from sweeper_rl.config.schema import Config
from sweeper_rl.ros.io.hazards import BOOLS, EMERGENCY_STOP, VENDORS, Cadence, Source, hazard_sources
from sweeper_rl.safety.hazard_readings import Delivery, HazardReadings, Hazards, Publisher, Speaker

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

ANY = Delivery(reliable=False, latched=False)
RELIABLE = Delivery(reliable=True, latched=False)
WEAKLY_LATCHED = Delivery(reliable=False, latched=True)  # Fast DDS never sends its kept message to a late subscriber
DISCOVERY = 3.5  # s in which ROS finds a publisher that was there first; a missed greeting is repeated after 3 s
DEPTH = 50
SILENT_AFTER = 1.0  # s, or safety.timeout if that is longer
STEADY_AFTER = 3  # empty messages in a row, which a source that reports only changes would never send
TELLS_SENDER = hasattr(Subscription, "CallbackType")  # Humble's callbacks get the message alone


class Deafness(NamedTuple):
    """Why a source would not be heard."""

    text: str  # the cause, and then the remedy
    may_pass: bool  # as while a driver starts, or the network stalls


class StopTopic:
    """One source. No single QoS hears every publisher in full, so it subscribes once for each kind that it finds."""

    def __init__(self, node: Node, source: Source, config: Config, on_message: Callable[[Hazards], None]) -> None:
        self.source, self.name = source, node.resolve_topic_name(source.topic)
        self.waived = source.topic in config.safety.waived
        self.publishers: list[Publisher] = []  # those of the right type
        self._node, self._on_message, self._message_class = node, on_message, source.message_class()
        self._silent_after = max(SILENT_AFTER, config.safety.timeout)
        self._readings, self._heard_at, self._empty_in_a_row = HazardReadings(), -math.inf, 0
        self._is_steady = source.cadence is Cadence.STEADY
        self._other_types: set[str] = set()
        self._subscribed: set[Delivery] = set()
        self._discovering_until = time.monotonic() + DISCOVERY
        self._weakly_latched_earlier: set[Publisher] = set()
        self._subscribe(ANY)
        if source is EMERGENCY_STOP:  # a publisher that sends once and exits may be gone before it is found
            self._subscribe(RELIABLE)

    @property
    def present(self) -> Hazards:
        return self._readings.present

    @property
    def is_latched(self) -> bool:
        """Whether a publisher that is still there keeps a hazard latched."""
        return self._readings.is_latched_by(self.publishers)

    def follow_publishers(self) -> None:
        found = self._node.get_publishers_info_by_topic(self.name)
        self._other_types = {x.topic_type for x in found} - {self.source.type_name}
        had_publishers = bool(self.publishers)
        self.publishers = [_publisher(x) for x in found if x.topic_type == self.source.type_name]
        for publisher in self.publishers:
            self._subscribe(publisher.delivery)
        if time.monotonic() < self._discovering_until:
            self._weakly_latched_earlier.update(x for x in self.publishers if x.delivery == WEAKLY_LATCHED)
        self._readings.forget_departed(self.publishers)
        if self.source.cadence is Cadence.WHILE_PRESENT and self._is_quiet():
            self._readings = HazardReadings()
        if self.source.cadence is Cadence.STEADY_OR_ON_CHANGE and had_publishers and not self.publishers:
            self._heard_at, self._is_steady = -math.inf, False  # the next one has to prove itself anew

    def deafness(self) -> Deafness | None:
        """It is reported even where the user has waived it."""
        source = self.source
        if self._other_types:
            found = min(self._other_types)
            cause = f"is {found}, which the gate cannot read as {source.type_name}"
            return self._deaf(cause, _remedy_for_type(source, found), may_pass=False)
        if self._heard_at == -math.inf and self._weakly_latched_earlier.intersection(self.publishers):
            cause = "is latched but best effort, so what it said earlier is lost"
            return self._deaf(cause, "publish it again, or make its publisher reliable", may_pass=True)
        if source.cadence is Cadence.OPTIONAL:
            return None
        if not self._message_class:
            return self._deaf(f"cannot be read without the package {source.package}", "install it", may_pass=False)
        if not self.publishers:
            return self._deaf("has no publisher", source.if_missing, may_pass=True)
        if self._is_steady and self._is_quiet():
            return self._deaf("is silent", "restart the base's driver", may_pass=True)
        if source.cadence is Cadence.STEADY_OR_ON_CHANGE and self._heard_at == -math.inf:
            remedy = "press the bumper once, as the base may report only changes"
            return self._deaf("has been silent so far", remedy, may_pass=True)
        return None

    def _deaf(self, cause: str, remedy: str, may_pass: bool) -> Deafness:
        topic = self.source.topic
        waiver = "" if self.source is EMERGENCY_STOP else f", or waive it: add {topic} to safety.waived"
        return Deafness(f"{topic} {cause}; {remedy}{waiver}", may_pass)

    def _is_quiet(self) -> bool:
        return time.monotonic() - self._heard_at > self._silent_after

    def _subscribe(self, delivery: Delivery) -> None:
        if delivery in self._subscribed or not self._message_class:
            return

        def hear_with_sender(message: Any, info: dict[str, Any]) -> None:
            sender = info.get("publisher_gid")
            self._hear(message, Speaker(delivery, bytes(sender["data"]) if sender else None))

        def hear(message: Any) -> None:
            self._hear(message, Speaker(delivery, None))

        callback = hear_with_sender if TELLS_SENDER else hear
        # ROS would warn that a publisher of another QoS is unheard, though another subscription hears it.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        topic, qos = self.source.topic, _qos(delivery)
        self._node.create_subscription(self._message_class, topic, callback, qos, event_callbacks=quiet)
        self._subscribed.add(delivery)

    def _hear(self, message: Any, speaker: Speaker) -> None:
        self._heard_at = time.monotonic()
        if speaker.subscription == ANY:  # the others hear the same messages again
            self._empty_in_a_row = self._empty_in_a_row + 1 if self.source.is_empty(message) else 0
            self._is_steady |= self._empty_in_a_row >= STEADY_AFTER
        hazards = self.source.read(message)
        self._readings.hear(speaker, hazards)
        self._on_message(hazards)


class StopTopics:
    """All of a robot's. `on_message` gets the hazards in each message. Call `follow_publishers` often."""

    def __init__(self, node: Node, config: Config, on_message: Callable[[Hazards], None] = lambda _: None) -> None:
        self.emergency = StopTopic(node, EMERGENCY_STOP, config, on_message)
        self.hazards = [StopTopic(node, source, config, on_message) for source in hazard_sources(config.base)]
        self.all = [self.emergency, *self.hazards]

    @property
    def present(self) -> Hazards:
        """Without the emergency stop, which lasts until it is released."""
        return frozenset().union(*(topic.present for topic in self.hazards))

    def follow_publishers(self) -> None:
        for topic in self.all:
            topic.follow_publishers()

    def deafness(self) -> list[Deafness]:
        """Of the topics that are not waived."""
        return [deafness for topic in self.all if not topic.waived and (deafness := topic.deafness())]


def _publisher(endpoint: Any) -> Publisher:
    reliable = endpoint.qos_profile.reliability == ReliabilityPolicy.RELIABLE
    latched = endpoint.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
    return Publisher(bytes(endpoint.endpoint_gid), Delivery(reliable, latched))


def _qos(delivery: Delivery) -> QoSProfile:
    reliability = ReliabilityPolicy.RELIABLE if delivery.reliable else ReliabilityPolicy.BEST_EFFORT
    durability = DurabilityPolicy.TRANSIENT_LOCAL if delivery.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=DEPTH, reliability=reliability, durability=durability)


def _remedy_for_type(source: Source, found: str) -> str:
    for vendor, sources in (VENDORS | {"plain": BOOLS}).items():
        if any((x.topic, x.type_name) == (source.topic, found) for x in sources):
            return f"set base.hazards to {vendor}"
    return "publish that type, or remap the other publisher"
