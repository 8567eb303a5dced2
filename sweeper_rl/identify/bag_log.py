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
ARRIVAL, STAMP = 0, 1  # the first columns of a topic's rows


def read_bag(path: Path, config: Config, pose_topic: str = "") -> DriveLog:
    with open_bag(path) as bag:
        return _Bag(bag, str(path)).log(config, pose_topic)


class _Bag:
    def __init__(self, bag: Bag, name: str) -> None:
        self._bag = bag
        self._name = name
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
        poses = self._rows(measured, 3, _pose)
        track = as_track(poses[:, STAMP:])
        wheels = as_track(odometry[:, STAMP:])
        reference = "pose"
        scan_topic = "" if measured else self._topic(base.scan_topic, "scan", "LaserScan")
        if scan_topic:
            poses = self._rows(scan_topic, 0, lambda _: [])
            track = match_scans(self._scans(scan_topic, config), wheels)
            reference = "scan matching"

        clock = next((rows for rows in (odometry, poses, gyro) if len(rows) > 1), np.zeros((1, 2)))
        commands = self._commands(base.cmd_topic, clock)
        self._check_same_clock(poses, clock)
        self._check_same_clock(gyro, clock)
        engaged = self._pieces("litter/engaged")
        removed = self._pieces(base.pickup_topic)
        return DriveLog(self._name, commands, track, wheels, gyro[:, STAMP:], reference, engaged, removed)

    def _commands(self, name: str, clock: Floats) -> Floats:
        """[command, (t, speed, turn)]. They have no stamp worth trusting, so their arrival is put on `clock`."""
        topic = self._topic(name, "cmd", "Twist", "TwistStamped")
        commands = np.array([(at, *read_twist(x)) for at, x in self._messages(topic)]).reshape(-1, 3)
        offsets = clock[:, STAMP] - clock[:, ARRIVAL]
        commands[:, 0] += np.interp(commands[:, 0], clock[:, ARRIVAL], offsets)
        return np.asarray(commands[np.isfinite(commands).all(axis=1)])

    def _check_same_clock(self, rows: Floats, clock: Floats) -> None:
        if not len(rows):
            return
        expected = np.interp(rows[:, ARRIVAL], clock[:, ARRIVAL], clock[:, STAMP])
        apart = abs(np.median(rows[:, STAMP] - expected))
        if apart > JUMP:
            raise UserError(
                f"log {self._name}: its sensors' clocks are {apart:.1f} s apart; "
                "synchronise the machines with chrony, and record again"
            )

    def _pieces(self, name: str) -> Floats:
        """[piece, (t, x, y)]."""
        return self._rows(self._named(name, "PointStamped"), 2, lambda x: [x.point.x, x.point.y])[:, STAMP:]

    def _of_kind(self, *kinds: str) -> list[str]:
        return [topic for topic, kind in self._kinds.items() if kind in kinds]

    def _named(self, name: str, *kinds: str) -> str:
        """In any namespace."""
        return min((x for x in self._of_kind(*kinds) if f"/{x}".endswith(f"/{name.lstrip('/')}")), key=len, default="")

    def _topic(self, name: str, key: str, *kinds: str) -> str:
        """The profile's topic, or else the only one of its type."""
        named = self._named(name, *kinds)
        if named:
            return named
        found = self._of_kind(*kinds)
        if len(found) > 1:
            raise UserError(f"log {self._name} has no {name}, but {', '.join(found)}; choose with --base.{key}_topic")
        return found[0] if found else ""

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
        jumps = (stamps < -0.05) | (stamps > max(pace, 1.0) * arrivals + JUMP)
        if jumps.any():
            k = int(jumps.argmax())
            elapsed = rows[k, ARRIVAL] - rows[0, ARRIVAL]
            raise UserError(
                f"log {self._name}: the clock of {topic} jumps by {stamps[k]:+.1f} s, {elapsed:.0f} s "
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
