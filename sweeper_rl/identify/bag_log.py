"""A drive log as a rosbag2 (sqlite3 or MCAP) or a ROS 1 bag."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.mounts import Mounts
from sweeper_rl.core.scan import beyond_body, lidar_mount, read_scan
from sweeper_rl.core.stamped import read_pose, read_twist, seconds
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.identify.bag_file import Bag, open_bag
from sweeper_rl.identify.log import MAX_SECONDS, DriveLog, as_track
from sweeper_rl.identify.scan_match import match_scans

MEASURED_POSE = re.compile("ground_?truth|mocap|vicon|vrpn|optitrack|qualisys", re.IGNORECASE)
JUMP = 1.0  # s by which stamps may outrun the recorder's clock between two messages
MAX_MESSAGES = 3_000_000  # on one topic that is read
TF_MESSAGES = 500  # read from each TF topic, for the lidar's mount


def read_bag(path: Path, config: Config, pose_topic: str = "") -> DriveLog:
    with open_bag(path) as bag:
        return _Bag(bag, str(path)).log(config, pose_topic)


class _Bag:
    def __init__(self, bag: Bag, name: str) -> None:
        self._bag, self._name = bag, name
        self._kinds = {x.topic: x.msgtype.rpartition("/")[2] for x in bag.connections if x.msgcount}
        if bag.seconds > MAX_SECONDS:
            raise UserError(
                f"log {name} spans over {MAX_SECONDS // 3600} hours, or its clock jumps; record a short one"
            )

    def log(self, config: Config, pose_topic: str) -> DriveLog:
        base = config.base
        measured = self._measured_pose(pose_topic)
        self._kinds.pop(measured, None)
        odometry = self._rows(self._topic(base.odom_topic, "odom", "Odometry"), 3, _pose)
        gyro = self._rows(self._topic(base.imu_topic, "imu", "Imu"), 1, lambda x: [x.angular_velocity.z])
        poses, reference = self._rows(measured, 3, _pose), "pose"
        track, wheels = as_track(poses[:, 1:]), as_track(odometry[:, 1:])
        if not measured and (scan := self._topic(base.scan_topic, "scan", "LaserScan")):
            poses = self._rows(scan, 0, lambda _: [])
            track, reference = match_scans(self._scans(scan, config), wheels), "scan matching"

        # Commands have no stamp worth trusting, so their arrival is put on the sensors' clock.
        clock = next((rows[:, :2] for rows in (odometry, poses, gyro) if len(rows) > 1), np.zeros((1, 2)))
        topic = self._topic(base.cmd_topic, "cmd", "Twist", "TwistStamped")
        commands = np.array([(at, *read_twist(x)) for at, x in self._messages(topic)]).reshape(-1, 3)
        commands[:, 0] += np.interp(commands[:, 0], clock[:, 0], clock[:, 1] - clock[:, 0])
        for rows in (poses, gyro):
            if len(rows) and abs(apart := np.median(rows[:, 1] - np.interp(rows[:, 0], *clock.T))) > JUMP:
                raise UserError(
                    f"log {self._name}: its sensors' clocks are {abs(apart):.1f} s apart; "
                    "synchronise the machines with chrony, and record again"
                )
        engaged, removed = (
            self._rows(self._named(name, "PointStamped"), 2, lambda x: [x.point.x, x.point.y])[:, 1:]
            for name in ("litter/engaged", base.pickup_topic)
        )
        commands = commands[np.isfinite(commands).all(axis=1)]
        return DriveLog(self._name, commands, track, wheels, gyro[:, 1:], reference, engaged, removed)

    def _of_kind(self, *kinds: str) -> list[str]:
        return [topic for topic, kind in self._kinds.items() if kind in kinds]

    def _named(self, name: str, *kinds: str) -> str:
        """In any namespace."""
        return min((x for x in self._of_kind(*kinds) if f"/{x}".endswith(f"/{name.lstrip('/')}")), key=len, default="")

    def _topic(self, name: str, key: str, *kinds: str) -> str:
        """The profile's topic, or else the only one of its type."""
        found = [named] if (named := self._named(name, *kinds)) else self._of_kind(*kinds)
        if len(found) > 1:
            raise UserError(f"log {self._name} has no {name}, but {', '.join(found)}; choose with --base.{key}_topic")
        return "".join(found)

    def _measured_pose(self, name: str) -> str:
        kinds = "Odometry", "PoseStamped", "PoseWithCovarianceStamped"
        if name and not self._named(name, *kinds):
            raise UserError(f"log {self._name} has no poses on {name}; its topics are {', '.join(self._kinds)}")
        return self._named(name, *kinds) if name else next(filter(MEASURED_POSE.search, self._of_kind(*kinds)), "")

    def _messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        if sum(x.msgcount for x in self._bag.connections if x.topic == topic) > MAX_MESSAGES:
            raise UserError(f"log {self._name} has over {MAX_MESSAGES:,} messages on {topic}; record a shorter one")
        return self._bag.messages(topic)

    def _rows(self, topic: str, width: int, read: Callable[[Any], Sequence[float]]) -> Floats:
        """[message, (arrival, stamp, what `read` gives)]."""
        rows = np.array([(at, seconds(x.header.stamp), *read(x)) for at, x in self._messages(topic)])
        rows = rows.reshape(-1, 2 + width)
        arrivals, stamps = np.diff(rows[:, :2], axis=0).T
        pace = np.median(stamps) / max(float(np.median(arrivals)), 1e-3) if len(stamps) else 1.0  # a simulator's
        if (jumps := (stamps < -0.05) | (stamps > max(pace, 1.0) * arrivals + JUMP)).any():
            k = int(jumps.argmax())
            raise UserError(
                f"log {self._name}: the clock of {topic} jumps by {stamps[k]:+.1f} s, {rows[k, 0] - rows[0, 0]:.0f} s "
                "in; let the clocks settle, and record again"
            )
        return np.asarray(rows[np.isfinite(rows).all(axis=1)])

    def _scans(self, topic: str, config: Config) -> Iterator[tuple[float, Floats]]:
        mounts = Mounts(config.base.frame)
        for name in self._of_kind("TFMessage"):
            for _, message in islice(self._messages(name), TF_MESSAGES):
                mounts.add(message)
        mount = None
        for _, scan in self._messages(topic):
            mount = mount or mounts.find(scan.header.frame_id) or lidar_mount(config.robot)
            yield seconds(scan.header.stamp), beyond_body(mount.to_base(read_scan(scan)), config.robot.radius)


def _pose(message: Any) -> Sequence[float]:
    return read_pose(getattr(message.pose, "pose", message.pose))
