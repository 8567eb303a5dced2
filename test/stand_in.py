"""A PyBullet robot behind a driver with the habits of real ones. Its attributes are faults to switch on."""

import math
import time

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from helpers import box_scene
from nav_msgs.msg import Odometry
from rclpy.time import Time
from sensor_msgs.msg import BatteryState, LaserScan
from tf2_msgs.msg import TFMessage

from sweeper_rl.core.geometry import advance
from sweeper_rl.core.stamped import read_twist, seconds
from sweeper_rl.core.world import Episode
from sweeper_rl.env.episodes import home_site
from sweeper_rl.ros import messages
from sweeper_rl.ros.transforms import planar, transform
from sweeper_rl.worlds.bullet import BulletWorld


class StandIn:
    """It holds its last command for ever, speaks best effort, varies its beam count and writes no return as 0."""

    def __init__(self, ros, config, scene=None, start=(1.0, 2.0, 0.0), namespace=""):
        self.scanning, self.blind, self.view, self.clock_offset, self.percentage = True, False, 1.0, 0.0, math.nan
        self.commands, self.stamps, self.steps = [], [], 0
        self._config, self._odometry, self._random = config, (0.0, 0.0, 0.0), np.random.default_rng(0)
        self._world = BulletWorld(config, [], 1, 1)
        self.put(start, scene or box_scene())
        base, robot, node = config.base, config.robot, ros.node
        topics = {base.scan_topic: LaserScan, base.odom_topic: Odometry, base.battery_topic: BatteryState}
        self._send = {
            kind: node.create_publisher(kind, f"{namespace}/{topic}", messages.SENSOR).publish
            for topic, kind in topics.items()
        }
        self._send[TFMessage] = node.create_publisher(TFMessage, f"{namespace}/tf", 10).publish
        turned = messages.quaternion(robot.lidar_yaw, roll=math.pi * robot.lidar_flipped)
        mount = transform(Time().to_msg(), base.frame, "lidar", (robot.lidar_x, robot.lidar_y, 0.1), turned)
        node.create_publisher(TFMessage, f"{namespace}/tf_static", messages.LATCHED).publish(
            TFMessage(transforms=[mount])
        )
        node.create_subscription(
            TwistStamped if base.stamped else Twist, f"{namespace}/{base.cmd_topic}", self._obey, 9
        )
        node.create_timer(0.1, self._step)
        ros.closing.append(self._world)

    @property
    def command(self):
        return self.commands[-1] if self.commands else (0.0, 0.0)

    @property
    def pose(self):
        return tuple(self._world.truth[0, -1, :3].tolist())

    def put(self, pose, scene=None):
        """Odometry notices nothing."""
        self._world.sites = [home_site(self._config, scene)] if scene else self._world.sites
        self._world.reset(0, Episode(0, pose, np.zeros((0, 2)), 1))

    def _obey(self, message):
        self.commands.append(read_twist(message))
        self.stamps += [seconds(message.header.stamp)] if self._config.base.stamped else []

    def _step(self):
        self._world.step(np.array([self.command]), np.ones(1, bool))
        frame, base, self.steps = self._world.frames[0, 0], self._config.base, self.steps + 1
        self._odometry = advance(self._odometry, float(frame["speed"]) / 10, float(frame["turn"]) / 10)
        stamp = Time(nanoseconds=time.time_ns() + round(1e9 * self.clock_offset)).to_msg()
        if self.scanning and not self._world.scan_age[0]:
            self._send[LaserScan](self._scan(stamp))
        self._send[BatteryState](BatteryState(percentage=float(self.percentage), voltage=11.0))
        self._send[TFMessage](TFMessage(transforms=[planar(stamp, "odom", base.frame, self._odometry)]))
        odometry = Odometry(header=messages.header(stamp, "odom"), child_frame_id=base.frame)
        odometry.pose.pose = messages.pose_message(self._odometry)
        odometry.twist.twist = messages.twist(frame["speed"], frame["turn"])
        self._send[Odometry](odometry)

    def _scan(self, stamp):
        first, ranges = self._random.integers(5), np.nan_to_num(self._world.scans[0], posinf=0) * (not self.blind)
        scan = LaserScan(header=messages.header(stamp, "lidar"), range_max=100.0)
        scan.angle_min, scan.angle_increment = float(self._world.bearings[first]), math.tau / len(ranges)
        scan.ranges = ranges[first : round(self.view * len(ranges))].tolist()
        return scan
