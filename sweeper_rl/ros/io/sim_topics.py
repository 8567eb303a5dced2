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
EMPTY_VOLTS = 13.0
FULL_VOLTS = 16.8
DEPTH = 50  # of the reliable topics


class SimTopics:
    def __init__(self, node: Node, world: BulletWorld) -> None:
        robot = world.config.robot
        base = world.config.base
        self.odometry: Pose = (0.0, 0.0, 0.0)  # it never jumps, not even at a reset
        self._world = world
        self._base = base.frame
        self._random = np.random.default_rng(0)
        self._wheels_to_odometry = to_true(robot) if base.odom_fused else np.eye(2)
        self._odometry_speed = 0.0
        self._odometry_turn = 0.0
        self._true_speed = 0.0
        self._acceleration = 0.0

        self._tf = Broadcaster(node)
        self._scans = node.create_publisher(LaserScan, base.scan_topic, SENSOR)
        self._odometries = node.create_publisher(Odometry, base.odom_topic, SENSOR)
        self._imus = node.create_publisher(Imu, base.imu_topic, SENSOR)
        self._batteries = node.create_publisher(BatteryState, base.battery_topic, SENSOR)
        self._clock = node.create_publisher(Clock, "/clock", DEPTH)
        self._joints = node.create_publisher(JointState, "joint_states", DEPTH)
        self._truth = node.create_publisher(Odometry, "ground_truth", DEPTH)
        self._bumper = node.create_publisher(Bool, "bumper", DEPTH)
        self._cliff = node.create_publisher(Bool, "cliff", DEPTH)
        self._detections = node.create_publisher(PoseArray, "litter/detections", DEPTH)
        self._litter_events = {
            "engaged": node.create_publisher(PointStamped, "litter/engaged", DEPTH),
            "removed": node.create_publisher(PointStamped, base.pickup_topic, DEPTH),
        }

        urdf = world.physics[0].urdf
        node.create_publisher(String, "robot_description", LATCHED).publish(String(data=urdf))
        self._origins = joint_origins(urdf)
        self._publish_fixed_frames()

    def _publish_fixed_frames(self) -> None:
        robot = self._world.config.robot
        lidar_turn = quaternion(robot.lidar_yaw, roll=math.pi if robot.lidar_flipped else 0.0)
        fixed = []
        if self._base != "base_link":
            fixed.append(planar(Time(), self._base, "base_link", (0.0, 0.0, 0.0)))
        for name, origin in self._origins.items():
            if name not in WHEELS:
                turn = lidar_turn if name == "laser" else quaternion()
                fixed.append(transform(Time(), "base_link", name, origin, turn))
        self._tf.send(fixed, static=True)

    def publish_step(self, stamp: Time) -> None:
        """What happened in the step that just ended, and then the state."""
        frame = self._world.frames[0, -1]
        measured = self._wheels_to_odometry @ (frame["speed"], frame["turn"])
        self._odometry_speed, self._odometry_turn = measured.tolist()
        self.odometry = advance(self.odometry, self._odometry_speed * STEP, self._odometry_turn * STEP)
        forward, _, _ = between(_pose(frame, "from_"), _pose(frame))
        speed = forward / STEP
        self._acceleration = (speed - self._true_speed) / STEP
        self._true_speed = speed

        self._bumper.publish(Bool(data=bool(frame["bumper"])))
        self._cliff.publish(Bool(data=bool(frame["cliff"])))
        for event, publisher in self._litter_events.items():
            for x, y in _places(frame, event):
                publisher.publish(PointStamped(header=header(stamp, self._base), point=Point(x=x, y=y)))
        self.publish_state(stamp)

    def publish_state(self, stamp: Time) -> None:
        """Odometry goes last, since it is what makes a listener take a step."""
        frame = self._world.frames[0, -1]
        angles = self._world.encoders[0].tolist()
        self._clock.publish(Clock(clock=stamp))
        seen = [pose_message((x, y, 0.0)) for x, y in _places(frame, "seen")]
        self._detections.publish(PoseArray(header=header(stamp, self._base), poses=seen))
        self._imus.publish(self._imu(frame, stamp))
        self._batteries.publish(self._battery(float(frame["battery"]), bool(frame["charging"]), stamp))
        joint_names = [f"{wheel}_joint" for wheel in WHEELS]
        self._joints.publish(JointState(header=header(stamp, ""), name=joint_names, position=angles))
        true_turn = float(frame["yaw"] - frame["from_yaw"]) / STEP
        self._truth.publish(self._moving(stamp, MAP, _pose(frame), self._true_speed, true_turn))
        wheels = [
            transform(stamp, "base_link", name, self._origins[name], quaternion(pitch=angle))
            for name, angle in zip(WHEELS, angles, strict=True)
        ]
        self._tf.send([planar(stamp, ODOM, self._base, self.odometry), *wheels])
        if self._world.scan_age[0] == 0:
            self._scans.publish(self._scan(stamp))
        self._odometries.publish(self._moving(stamp, ODOM, self.odometry, self._odometry_speed, self._odometry_turn))

    def _scan(self, stamp: Time) -> LaserScan:
        bearings = self._world.bearings
        scan = LaserScan(header=header(stamp, "laser"), scan_time=STEP)
        scan.angle_min = float(bearings[0])
        scan.angle_max = float(bearings[-1])
        scan.angle_increment = math.tau / len(bearings)
        scan.range_min = RANGE_MIN
        scan.range_max = self._world.config.robot.lidar_range
        scan.ranges.frombytes(self._world.scans[0].astype(np.float32).tobytes())
        return scan

    def _imu(self, frame: Record, stamp: Time) -> Imu:
        noise = self._world.config.noise
        centripetal = self._true_speed * frame["gyro"]
        felt = self._random.normal((self._acceleration, centripetal, GRAVITY), noise.accelerometer)
        imu = Imu(header=header(stamp, "imu_link"))
        imu.linear_acceleration.x, imu.linear_acceleration.y, imu.linear_acceleration.z = felt.tolist()
        imu.angular_velocity.z = float(frame["gyro"])
        imu.orientation_covariance[0] = -1.0  # it has no orientation
        imu.angular_velocity_covariance[::4] = noise.gyro**2
        imu.linear_acceleration_covariance[::4] = noise.accelerometer**2
        return imu

    def _moving(self, stamp: Time, frame: str, pose: Pose, speed: float, turn: float) -> Odometry:
        odometry = Odometry(header=header(stamp, frame), child_frame_id=self._base)
        odometry.pose.pose = pose_message(pose)
        odometry.twist.twist = twist(speed, turn)
        return odometry

    def _battery(self, share: float, is_charging: bool, stamp: Time) -> BatteryState:
        battery = BatteryState(
            header=header(stamp, self._base), percentage=share * self._world.config.base.battery_full, present=True
        )
        battery.voltage = EMPTY_VOLTS + share * (FULL_VOLTS - EMPTY_VOLTS)
        battery.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
        if is_charging:
            battery.power_supply_status = BatteryState.POWER_SUPPLY_STATUS_CHARGING
        battery.temperature = battery.current = battery.charge = battery.capacity = battery.design_capacity = math.nan
        return battery


def _places(frame: Record, event: str) -> list[list[float]]:
    """[piece, xy] of the litter that was `seen`, `engaged` or `removed`. A frame holds a count and a padded array."""
    return list(frame[f"{event}_at"][: frame[event]].tolist())


def _pose(frame: Record, prefix: str = "") -> Pose:
    return float(frame[f"{prefix}x"]), float(frame[f"{prefix}y"]), float(frame[f"{prefix}yaw"])
