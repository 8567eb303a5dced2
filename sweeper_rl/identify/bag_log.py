"""A drive log as a rosbag2 (sqlite3 or MCAP) or a ROS 1 bag."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.scan import beyond_body, lidar_mount, read_scan
from sweeper_rl.core.stamped import seconds
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.identify.bag_file import open_bag
from sweeper_rl.identify.bag_topics import STAMP, BagTopics, pose_in
from sweeper_rl.identify.log import DriveLog, as_track
from sweeper_rl.identify.scan_match import match_scans

MEASURED_POSE = re.compile("ground_?truth|mocap|vicon|vrpn|optitrack|qualisys", re.IGNORECASE)


def read_bag(path: Path, config: Config, pose_topic: str = "") -> DriveLog:
    with open_bag(path) as bag:
        return _Bag(bag, str(path)).log(config, pose_topic)


class _Bag(BagTopics):
    def log(self, config: Config, pose_topic: str) -> DriveLog:
        base = config.base
        measured = self._measured_pose(pose_topic)
        self.kinds.pop(measured, None)
        odometry = self.rows(self.topic(base.odom_topic, "odom", "Odometry"), 3, pose_in)
        gyro = self.rows(self.topic(base.imu_topic, "imu", "Imu"), 1, lambda x: [x.angular_velocity.z])
        poses = self.rows(measured, 3, pose_in)
        track = as_track(poses[:, STAMP:])
        wheels = as_track(odometry[:, STAMP:])
        reference = "pose"
        scan_topic = "" if measured else self.topic(base.scan_topic, "scan", "LaserScan")
        if scan_topic:
            poses = self.rows(scan_topic, 0, lambda _: [])
            track = match_scans(self._scans(scan_topic, config), wheels)
            reference = "scan matching"

        clock = next((rows for rows in (odometry, poses, gyro) if len(rows) > 1), np.zeros((1, 2)))
        commands = self.commands(base.cmd_topic, clock)
        self.check_same_clock(poses, clock)
        self.check_same_clock(gyro, clock)
        engaged = self.pieces("litter/engaged")
        removed = self.pieces(base.pickup_topic)
        return DriveLog(self.name, commands, track, wheels, gyro[:, STAMP:], reference, engaged, removed)

    def _measured_pose(self, name: str) -> str:
        kinds = "Odometry", "PoseStamped", "PoseWithCovarianceStamped"
        if name and not self.named(name, *kinds):
            raise UserError(f"log {self.name} has no poses on {name}; its topics are {', '.join(self.kinds)}")
        return self.named(name, *kinds) if name else next(filter(MEASURED_POSE.search, self.of_kind(*kinds)), "")

    def _scans(self, topic: str, config: Config) -> Iterator[tuple[float, Floats]]:
        mounts = self.mounts(config)
        mount = None
        for _, scan in self.messages(topic):
            mount = mount or mounts.find(scan.header.frame_id) or lidar_mount(config.robot)
            yield seconds(scan.header.stamp), beyond_body(mount.to_base(read_scan(scan)), config.robot.radius)
