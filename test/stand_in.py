"""A PyBullet robot behind a driver with the habits of real ones. Its attributes are faults to switch on."""

import math
import time

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from helpers import box_scene
from nav_msgs.msg import Odometry
from rclpy.time import Time
from sensor_msgs.msg import BatteryState, Imu, LaserScan
from tf2_msgs.msg import TFMessage

from sweeper_rl.core.geometry import advance
from sweeper_rl.core.stamped import read_twist, seconds
from sweeper_rl.env.episodes import home_site
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.transforms import planar, transform
from sweeper_rl.worlds.bullet import BulletWorld
from sweeper_rl.worlds.prop_tables import build_props
from sweeper_rl.worlds.protocol import Episode


class StandIn:
    """It holds its last command for ever, speaks best effort, varies its beam count and writes no return as 0."""

    def __init__(self, ros, config, scene=None, start=(1.0, 2.0, 0.0), namespace="", prefixed=False, dock=None):
        """A `prefixed` base puts its namespace before its frames, and publishes them on the global TF topics."""
        self.scanning, self.blind, self.view, self.clock_offset, self.percentage = True, False, 1.0, 0.0, math.nan
        self.cropped = None  # (from, to) in degrees from straight ahead, where the scan is NaN
        self.imu_flipped = None  # whether it hangs upside down, which TF does not say; None for no IMU
        self.twist_scale = 1.0
        self._prefix, tf_namespace = (f"{namespace.strip('/')}/", "") if prefixed else ("", namespace)
        self.commands, self.stamps, self.steps = [], [], 0
        self._config, self.odometry, self._random = config, (0.0, 0.0, 0.0), np.random.default_rng(0)
        self._world = BulletWorld(config, [], 1, 1)
        self._world.props, self._dock = build_props([None], dock), dock
        self.put(start, scene or box_scene())
        base, robot, node = config.base, config.robot, ros.node
        topics = {base.scan_topic: LaserScan, base.odom_topic: Odometry, base.battery_topic: BatteryState}
        topics[base.imu_topic] = Imu
        self._send = {
            kind: node.create_publisher(kind, f"{namespace}/{topic}", messages.SENSOR).publish
            for topic, kind in topics.items()
        }
        self._send[TFMessage] = node.create_publisher(TFMessage, f"{tf_namespace}/tf", 10).publish
        turned = messages.quaternion(robot.lidar_yaw, roll=math.pi * robot.lidar_flipped)
        mount = transform(
            Time().to_msg(),
            self._prefix + base.frame,
            self._prefix + "lidar",
            (robot.lidar_x, robot.lidar_y, 0.1),
            turned,
        )
        node.create_publisher(TFMessage, f"{tf_namespace}/tf_static", messages.LATCHED).publish(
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

    @property
    def is_on_contacts(self):
        return bool(self._world.frames["charging"][0, -1])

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
        self.odometry = advance(self.odometry, float(frame["speed"]) / 10, float(frame["turn"]) / 10)
        stamp = Time(nanoseconds=time.time_ns() + round(1e9 * self.clock_offset)).to_msg()
        if self.scanning and not self._world.scan_age[0]:
            self._send[LaserScan](self._scan(stamp))
        self._report_power()
        if self.imu_flipped is not None:
            self._send[Imu](self._imu(stamp, float(frame["turn"])))
        odom_frame, base_frame = self._prefix + "odom", self._prefix + base.frame
        self._send[TFMessage](TFMessage(transforms=[planar(stamp, odom_frame, base_frame, self.odometry)]))
        odometry = Odometry(header=messages.header(stamp, odom_frame), child_frame_id=base_frame)
        odometry.pose.pose = messages.pose_message(self.odometry)
        odometry.twist.twist = messages.twist(self.twist_scale * frame["speed"], self.twist_scale * frame["turn"])
        self._send[Odometry](odometry)

    def _report_power(self):
        battery = BatteryState(percentage=float(self.percentage), voltage=11.0)
        if self._dock:
            charging, draining = BatteryState.POWER_SUPPLY_STATUS_CHARGING, BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
            battery.power_supply_status = charging if self.is_on_contacts else draining
        self._send[BatteryState](battery)

    def _imu(self, stamp, turn):
        imu, sign = Imu(header=messages.header(stamp, self._prefix + "imu_link")), -1 if self.imu_flipped else 1
        imu.linear_acceleration.z, imu.angular_velocity.z = sign * 9.81, sign * turn
        return imu

    def _scan(self, stamp):
        first, ranges = self._random.integers(5), np.nan_to_num(self._world.scans[0], posinf=0) * (not self.blind)
        if self.cropped:
            robot = self._config.robot
            degrees = np.degrees(robot.lidar_yaw + self._world.bearings * (-1 if robot.lidar_flipped else 1))
            ranges[(degrees - self.cropped[0]) % 360 <= self.cropped[1] - self.cropped[0]] = np.nan
        scan = LaserScan(header=messages.header(stamp, self._prefix + "lidar"), range_max=100.0)
        scan.angle_min, scan.angle_increment = float(self._world.bearings[first]), math.tau / len(ranges)
        scan.ranges = ranges[first : round(self.view * len(ranges))].tolist()
        return scan
