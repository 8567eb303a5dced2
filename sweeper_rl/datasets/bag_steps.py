"""A robot's bag as the job would have met it: a frame, a scan and a command for every step of 0.1 s."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import is_calibrated, to_true
from sweeper_rl.core.frames import FRAME, MAX_LITTER, STEP, UNKNOWN
from sweeper_rl.core.geometry import advance, between, moved
from sweeper_rl.core.own_parts import OwnParts
from sweeper_rl.core.scan import is_blind, lidar_mount, read_scan
from sweeper_rl.core.sectors import fill_sectors
from sweeper_rl.core.stamped import seconds
from sweeper_rl.core.types import Floats, Pose, Record
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.odometry import SAME_TIME
from sweeper_rl.estimate.tracker import Returns
from sweeper_rl.identify.bag_topics import ARRIVAL, STAMP, BagTopics, pose_in

VALUES = STAMP + 1  # the first column of what a topic's rows say
STALE = 0.5  # s after which a command or a scan no longer holds


class Step(NamedTuple):
    frame: Record  # but for its pose on the map
    odometry: Pose
    scans: list[Returns]  # that came during it
    rough_pose: tuple[float, Pose] | None  # the localiser's latest during it, with its stamp
    command: Floats | None  # the true (speed, turn) that was asked for during it; None if no one was driving


class BagSteps:
    def __init__(self, topics: BagTopics, config: Config) -> None:
        base = config.base
        self._topics, self._config = topics, config
        self._scan_topic = self._required(topics.topic(base.scan_topic, "scan", "LaserScan"), "scans")
        odometry_topic = self._required(topics.topic(base.odom_topic, "odom", "Odometry"), "odometry")
        self._clock = topics.rows(odometry_topic, 3, pose_in)
        if len(self._clock) < 2:
            raise UserError(f"log {topics.name} has too little odometry; record a longer drive")
        self._times = np.arange(self._clock[0, STAMP], self._clock[-1, STAMP], STEP)
        self._odometry = self._true_odometry()
        self._commands = topics.commands(base.cmd_topic, self._clock)
        self._required("found" if len(self._commands) else "", "commands")
        self._rough_poses = topics.rows(topics.named("amcl_pose", "PoseWithCovarianceStamped"), 3, pose_in)
        self._gyro = topics.rows(topics.topic(base.imu_topic, "imu", "Imu"), 1, lambda x: [x.angular_velocity.z])
        self._battery = topics.rows(topics.named(base.battery_topic, "BatteryState"), 1, lambda x: [x.percentage])
        self._bumps = self._stamps_of_bumps()
        self._litter = {
            "seen": self._sightings(),
            "engaged": topics.pieces("litter/engaged"),
            "removed": topics.pieces(base.pickup_topic),
        }
        topics.check_same_clock(topics.rows(self._scan_topic, 0, lambda _: []), self._clock)

    def __len__(self) -> int:
        return len(self._times)

    @property
    def has_a_localiser(self) -> bool:
        return len(self._rough_poses) > 0

    def __iter__(self) -> Iterator[Step]:
        scans = self._scans()
        coming, latest = next(scans, None), None
        for now in self._times:
            arrived = []
            while coming and coming.stamp <= now + SAME_TIME:
                arrived.append(latest := coming)
                coming = next(scans, None)
            is_seeing = latest is not None and now - latest.stamp <= STALE
            command = self._command_at(now - STEP / 2) if is_seeing else None
            yield Step(self._frame(now, latest), self._odometry_at(now), arrived, self._rough_pose(now), command)

    def _required(self, topic: str, what: str) -> str:
        if not topic:
            raise UserError(f"log {self._topics.name} has no {what}; record the commands, the odometry and the scans")
        return topic

    def _true_odometry(self) -> Floats:
        """[message, (x, y, yaw)], with the yaw unwrapped."""
        raw = self._clock[:, VALUES:]
        poses = raw.copy()
        if is_calibrated(self._config.robot) and not self._config.base.odom_fused:
            scales = to_true(self._config.robot)
            for k in range(1, len(raw)):
                ahead, aside, turned = between(tuple(raw[k - 1]), tuple(raw[k]))
                travel = math.copysign(math.hypot(ahead, aside), ahead)
                poses[k] = advance(tuple(poses[k - 1]), *(scales @ (travel, turned)))
        poses[:, 2] = np.unwrap(poses[:, 2])
        return poses

    def _odometry_at(self, stamp: float) -> Pose:
        stamps = self._clock[:, STAMP]
        near = slice(max(int(np.searchsorted(stamps, stamp)) - 1, 0), int(np.searchsorted(stamps, stamp)) + 1)
        x, y, yaw = (float(np.interp(stamp, stamps[near], column)) for column in self._odometry[near].T)
        return x, y, yaw

    def _stamps_of_bumps(self) -> Floats:
        """A Bool has no stamp, so its arrival is put on the odometry's clock."""
        arrivals = [at for at, pressed in self._topics.messages(self._topics.named("bumper", "Bool")) if pressed.data]
        return np.asarray(np.interp(arrivals, self._clock[:, ARRIVAL], self._clock[:, STAMP]) - STEP / 2)

    def _sightings(self) -> Floats:
        """[piece, (t, x, y)]."""
        messages = self._topics.messages(self._topics.named("litter/detections", "PoseArray"))
        rows = [(seconds(x.header.stamp), at.position.x, at.position.y) for _, x in messages for at in x.poses]
        return np.array(rows).reshape(-1, 3)

    def _scans(self) -> Iterator[Returns]:
        robot = self._config.robot
        mounts, own_parts = self._topics.mounts(self._config), OwnParts(robot.radius)
        scan: Any
        for _, scan in self._topics.messages(self._scan_topic):
            mount = mounts.find(scan.header.frame_id) or lidar_mount(robot)
            points = own_parts.remove(mount.to_base(read_scan(scan)))
            if not is_blind(len(points), len(scan.ranges)):
                yield Returns(seconds(scan.header.stamp), points)

    def _command_at(self, stamp: float) -> Floats | None:
        latest = int(np.searchsorted(self._commands[:, 0], stamp)) - 1
        if latest < 0 or stamp - self._commands[latest, 0] > STALE:
            return None
        return np.asarray(to_true(self._config.robot) @ self._commands[latest, 1:])

    def _rough_pose(self, now: float) -> tuple[float, Pose] | None:
        rows = _during(self._rough_poses[:, STAMP:], now)
        return (float(rows[-1, 0]), tuple(rows[-1, 1:].tolist())) if len(rows) else None

    def _frame(self, now: float, scan: Returns | None) -> Record:
        frame: Record = np.zeros(1, FRAME)[0]
        frame["t"], frame["litter_total"], frame["ranges"] = now, UNKNOWN, np.inf
        here = self._odometry_at(now)
        ahead, _, turned = between(self._odometry_at(now - STEP), here)
        frame["speed"], frame["turn"] = ahead / STEP, turned / STEP
        rates = _during(self._gyro[:, STAMP:], now)
        frame["gyro"] = rates[:, 1].mean() if len(rates) else frame["turn"]
        charges = self._battery[: np.searchsorted(self._battery[:, STAMP], now), VALUES]
        frame["battery"] = np.clip(charges[-1] / self._config.base.battery_full, 0, 1) if len(charges) else 1.0
        frame["bumper"] = len(_during(self._bumps[:, None], now)) > 0
        if scan:
            seen_from = between(here, self._odometry_at(scan.stamp))
            fill_sectors(frame, moved(seen_from, scan.points), self._config.robot.radius)
        for kind, pieces in self._litter.items():
            rows = _during(pieces, now)
            if kind == "seen" and len(rows):  # a fast detector reports each piece several times in a step
                rows = rows[rows[:, 0] == rows[-1, 0]]
            places = rows[:MAX_LITTER, 1:]
            frame[kind] = len(places)
            frame[f"{kind}_at"][: len(places)] = places
        return frame


def _during(rows: Floats, now: float) -> Floats:
    """Those of the step that ends now. Their first column is the stamp."""
    first, end = np.searchsorted(rows[:, 0], np.array([now - STEP, now]) + SAME_TIME)
    return rows[first:end]
