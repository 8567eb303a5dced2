"""A bag's topics: finding each in any namespace, and reading it on one clock."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.mounts import Mounts
from sweeper_rl.core.stamped import read_pose, read_twist, seconds
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.identify.bag_file import Bag
from sweeper_rl.identify.log import MAX_SECONDS

JUMP = 1.0  # s by which stamps may outrun the recorder's clock between two messages
MAX_MESSAGES = 3_000_000  # on one topic that is read
TF_MESSAGES = 500  # read from each TF topic, for the lidar's mount
ARRIVAL, STAMP = 0, 1  # the first columns of a topic's rows


class BagTopics:
    def __init__(self, bag: Bag, name: str) -> None:
        self._bag = bag
        self.name = name
        self.kinds = {x.topic: x.msgtype.rpartition("/")[2] for x in bag.connections if x.msgcount}
        if bag.seconds > MAX_SECONDS:
            raise UserError(
                f"log {name} spans over {MAX_SECONDS // 3600} hours, or its clock jumps; record a short one"
            )

    def commands(self, name: str, clock: Floats) -> Floats:
        """[command, (t, speed, turn)]. They have no stamp worth trusting, so their arrival is put on `clock`."""
        topic = self.topic(name, "cmd", "Twist", "TwistStamped")
        commands = np.array([(at, *read_twist(x)) for at, x in self.messages(topic)]).reshape(-1, 3)
        offsets = clock[:, STAMP] - clock[:, ARRIVAL]
        commands[:, 0] += np.interp(commands[:, 0], clock[:, ARRIVAL], offsets)
        return np.asarray(commands[np.isfinite(commands).all(axis=1)])

    def check_same_clock(self, rows: Floats, clock: Floats) -> None:
        if not len(rows):
            return
        expected = np.interp(rows[:, ARRIVAL], clock[:, ARRIVAL], clock[:, STAMP])
        apart = abs(np.median(rows[:, STAMP] - expected))
        if apart > JUMP:
            raise UserError(
                f"log {self.name}: its sensors' clocks are {apart:.1f} s apart; "
                "synchronise the machines with chrony, and record again"
            )

    def pieces(self, name: str) -> Floats:
        """[piece, (t, x, y)]."""
        return self.rows(self.named(name, "PointStamped"), 2, lambda x: [x.point.x, x.point.y])[:, STAMP:]

    def of_kind(self, *kinds: str) -> list[str]:
        return [topic for topic, kind in self.kinds.items() if kind in kinds]

    def named(self, name: str, *kinds: str) -> str:
        """In any namespace."""
        return min((x for x in self.of_kind(*kinds) if f"/{x}".endswith(f"/{name.lstrip('/')}")), key=len, default="")

    def topic(self, name: str, key: str, *kinds: str) -> str:
        """The profile's topic, or else the only one of its type."""
        named = self.named(name, *kinds)
        if named:
            return named
        found = self.of_kind(*kinds)
        if len(found) > 1:
            raise UserError(f"log {self.name} has no {name}, but {', '.join(found)}; choose with --base.{key}topic")
        return found[0] if found else ""

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        if sum(x.msgcount for x in self._bag.connections if x.topic == topic) > MAX_MESSAGES:
            raise UserError(f"log {self.name} has over {MAX_MESSAGES:,} messages on {topic}; record a shorter one")
        return self._bag.messages(topic)

    def rows(self, topic: str, width: int, read: Callable[[Any], Sequence[float]]) -> Floats:
        """[message, (arrival, stamp, what `read` gives)]."""
        rows = np.array([(at, seconds(x.header.stamp), *read(x)) for at, x in self.messages(topic)])
        rows = rows.reshape(-1, 2 + width)
        arrivals, stamps = np.diff(rows[:, :2], axis=0).T
        pace = np.median(stamps) / max(float(np.median(arrivals)), 1e-3) if len(stamps) else 1.0  # a simulator's
        jumps = (stamps < -0.05) | (stamps > max(pace, 1.0) * arrivals + JUMP)
        if jumps.any():
            k = int(jumps.argmax())
            elapsed = rows[k, ARRIVAL] - rows[0, ARRIVAL]
            raise UserError(
                f"log {self.name}: the clock of {topic} jumps by {stamps[k]:+.1f} s, {elapsed:.0f} s "
                "in; let the clocks settle, and record again"
            )
        return np.asarray(rows[np.isfinite(rows).all(axis=1)])

    def mounts(self, config: Config) -> Mounts:
        mounts = Mounts(config.base.frame)
        for name in self.of_kind("TFMessage"):
            for _, message in islice(self.messages(name), TF_MESSAGES):
                mounts.add(message)
        return mounts


def pose_in(message: Any) -> Sequence[float]:
    return read_pose(getattr(message.pose, "pose", message.pose))
