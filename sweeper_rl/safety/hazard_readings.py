"""What one hazard topic says now, when several publishers may speak on it."""

from collections.abc import Collection
from enum import Enum
from typing import NamedTuple


class Hazard(str, Enum):
    """Each is also the name of its Bool topic."""

    BUMPER = "bumper"
    CLIFF = "cliff"
    WHEEL_DROP = "wheel_drop"
    EMERGENCY_STOP = "emergency_stop"


Hazards = frozenset[Hazard]


class Delivery(NamedTuple):
    """The QoS of a publisher or a subscription."""

    reliable: bool
    latched: bool

    def reaches(self, subscription: "Delivery") -> bool:
        return self.reliable >= subscription.reliable and self.latched >= subscription.latched


class Publisher(NamedTuple):
    gid: bytes
    delivery: Delivery


class Speaker(NamedTuple):
    """A publisher, as one subscription hears it. Messages keep their order only within a subscription."""

    subscription: Delivery
    gid: bytes | None  # before Kilted, rclpy does not say who sent a message

    def is_among(self, publishers: Collection[Publisher]) -> bool:
        return any(x.delivery.reaches(self.subscription) and self.gid in (None, x.gid) for x in publishers)


class HazardReadings:
    """A hazard stands until the speaker that reported it takes it back, so an old `false` never hides a `true`."""

    def __init__(self) -> None:
        self._standing: dict[Speaker, Hazards] = {}
        self._contradicted: set[Speaker] = set()  # since its last message, another has said that all is well

    @property
    def present(self) -> Hazards:
        return frozenset().union(*self._standing.values())

    def hear(self, speaker: Speaker, hazards: Hazards) -> None:
        if hazards:
            self._standing[speaker] = hazards
        else:
            self._standing.pop(speaker, None)
            self._contradicted.update(self._standing)
        self._contradicted.discard(speaker)

    def forget_departed(self, publishers: Collection[Publisher]) -> None:
        """A publisher that has gone cannot take its hazard back, so another one may do that for it."""
        for speaker in [x for x in self._contradicted if not x.is_among(publishers)]:
            del self._standing[speaker]
            self._contradicted.remove(speaker)

    def is_latched_by(self, publishers: Collection[Publisher]) -> bool:
        """Whether one of these publishers keeps a hazard latched."""
        return any(speaker.subscription.latched and speaker.is_among(publishers) for speaker in self._standing)
