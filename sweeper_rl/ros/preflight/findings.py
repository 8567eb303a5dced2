"""What every check is given, and what it gives back."""

from enum import Enum
from typing import Any, NamedTuple

from sweeper_rl.config.schema import Config
from sweeper_rl.core.mounts import Mounts


class Level(str, Enum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str  # unless all is well, the cause and then the remedy


class Stream(NamedTuple):
    """All that one sensor sent."""

    topic: str
    message_class: Any
    messages: list[Any]
    arrivals: list[float]  # by this machine's clock


class Heard(NamedTuple):
    config: Config
    mounts: Mounts
    scan: Stream
    odom: Stream
    imu: Stream
    battery: Stream
