"""The simulated robot's sensors as topics, shaped as real drivers shape them."""

import math

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, PoseArray
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, Imu, JointState, LaserScan
from std_msgs.msg import Bool, String

from sweeper_rl.core.drive import to_true
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import advance, between
from sweeper_rl.core.types import Pose, Record
from sweeper_rl.ros.io.messages import LATCHED, MAP, ODOM, SENSOR, header, pose_message, quaternion, twist
from sweeper_rl.ros.io.transforms import Broadcaster, planar, transform
from sweeper_rl.worlds.bullet import RANGE_MIN, BulletWorld
from sweeper_rl.worlds.physics import GRAVITY
from sweeper_rl.worlds.urdf import joint_origins

WHEELS = "left_wheel", "right_wheel"
EMPTY_VOLTS, FULL_VOLTS = 13.0, 16.8


class SimTopics:
    def __init__(self, node: Node, world: BulletWorld) -> None:
        self._world, self._tf, self._random = world, Broadcaster(node), np.random.default_rng(0)
        self.odometry: Pose = (0.0, 0.0, 0.0)  # it never jumps, not even at a reset
        self._speed = self._acceleration = 0.0
        robot, base = world.config.robot, world.config.base
        self._base, self._twist, self._reading = (
            base.frame,
            [0.0, 0.0],
            to_true(robot) if base.odom_fused else np.eye(2),
        )
        best_effort = {"scan": LaserScan, "odom": Odometry, "imu": Imu, "battery": BatteryState}
        reliable = {"/clock": Clock, "joint_states": JointState, "ground_truth": Odometry, "bumper": Bool}
        reliable |= {"litter/detections": PoseArray, "litter/engaged": PointStamped, "litter/removed": PointStamped}
        topics = {name: getattr(base, f"{name}_topic") for name in best_effort} | {"litter/removed": base.pickup_topic}
        self._send = {
            name: node.create_publisher(kind, topics.get(name, name), SENSOR if name in best_effort else 50).publish
            for name, kind in (best_effort | reliable).items()
        }
        urdf = world.physics[0].urdf
        self._origins = joint_origins(urdf)
        node.create_publisher(String, "robot_description", LATCHED).publish(String(data=urdf))
        turned = {"laser": quaternion(robot.lidar_yaw, roll=math.pi * robot.lidar_flipped)}
        fixed = [
            transform(Time(), "base_link", name, at, turned.get(name, quaternion()))
            for name, at in self._origins.items()
            if name not in WHEELS
        ]
        root = [planar(Time(), base.frame, "base_link", (0.0, 0.0, 0.0))] * (base.frame != "base_link")
        self._tf.send(root + fixed, static=True)

    def publish_step(self, stamp: Time) -> None:
        """What happened in the step that just ended, and then the state."""
        frame = self._world.frames[0, -1]
        self._twist = (self._reading @ (frame["speed"], frame["turn"])).tolist()
        self.odometry = advance(self.odometry, self._twist[0] * STEP, self._twist[1] * STEP)
        speed = between(_pose(frame, "from_"), _pose(frame))[0] / STEP
        self._speed, self._acceleration = speed, (speed - self._speed) / STEP
        self._send["bumper"](Bool(data=bool(frame["bumper"])))
        for event in ("engaged", "removed"):
            for x, y in frame[f"{event}_at"][: frame[event]].tolist():
                self._send[f"litter/{event}"](PointStamped(header=header(stamp, self._base), point=Point(x=x, y=y)))
        self.publish_state(stamp)

    def publish_state(self, stamp: Time) -> None:
        """Odometry goes last, since it is what makes a listener take a step."""
        frame, send, angles = self._world.frames[0, -1], self._send, self._world.encoders[0].tolist()
        send["/clock"](Clock(clock=stamp))
        seen = [pose_message((x, y, 0.0)) for x, y in frame["seen_at"][: frame["seen"]].tolist()]
        send["litter/detections"](PoseArray(header=header(stamp, self._base), poses=seen))
        send["imu"](self._imu(frame, stamp))
        send["battery"](self._battery(float(frame["battery"]), stamp))
        send["joint_states"](JointState(header=header(stamp, ""), name=[f"{x}_joint" for x in WHEELS], position=angles))
        true_turn = float(frame["yaw"] - frame["from_yaw"]) / STEP
        send["ground_truth"](self._moving(stamp, MAP, _pose(frame), self._speed, true_turn))
        wheels = [
            transform(stamp, "base_link", name, self._origins[name], quaternion(pitch=angle))
            for name, angle in zip(WHEELS, angles, strict=True)
        ]
        self._tf.send([planar(stamp, ODOM, self._base, self.odometry), *wheels])
        if not self._world.scan_age[0]:
            send["scan"](self._scan(stamp))
        send["odom"](self._moving(stamp, ODOM, self.odometry, *self._twist))

    def _scan(self, stamp: Time) -> LaserScan:
        bearings, scan = self._world.bearings, LaserScan(header=header(stamp, "laser"), scan_time=STEP)
        scan.angle_min, scan.angle_max = float(bearings[0]), float(bearings[-1])
        scan.angle_increment = math.tau / len(bearings)
        scan.range_min, scan.range_max = RANGE_MIN, self._world.config.robot.lidar_range
        scan.ranges.frombytes(self._world.scans[0].astype(np.float32).tobytes())
        return scan

    def _imu(self, frame: Record, stamp: Time) -> Imu:
        imu, noise = Imu(header=header(stamp, "imu_link")), self._world.config.noise
        felt = self._random.normal((self._acceleration, self._speed * frame["gyro"], GRAVITY), noise.accelerometer)
        imu.linear_acceleration.x, imu.linear_acceleration.y, imu.linear_acceleration.z = felt.tolist()
        imu.angular_velocity.z = float(frame["gyro"])
        imu.orientation_covariance[0] = -1.0  # it has no orientation
        imu.angular_velocity_covariance[::4] = noise.gyro**2
        imu.linear_acceleration_covariance[::4] = noise.accelerometer**2
        return imu

    def _moving(self, stamp: Time, frame: str, pose: Pose, speed: float, turn: float) -> Odometry:
        odometry = Odometry(header=header(stamp, frame), child_frame_id=self._base)
        odometry.pose.pose, odometry.twist.twist = pose_message(pose), twist(speed, turn)
        return odometry

    def _battery(self, share: float, stamp: Time) -> BatteryState:
        battery = BatteryState(
            header=header(stamp, self._base), percentage=share * self._world.config.base.battery_full, present=True
        )
        battery.voltage = EMPTY_VOLTS + share * (FULL_VOLTS - EMPTY_VOLTS)
        battery.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
        battery.temperature = battery.current = battery.charge = battery.capacity = battery.design_capacity = math.nan
        return battery


def _pose(frame: Record, prefix: str = "") -> Pose:
    return float(frame[f"{prefix}x"]), float(frame[f"{prefix}y"]), float(frame[f"{prefix}yaw"])
