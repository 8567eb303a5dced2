"""From a robot's topics to frames: the third world, beside the twin and PyBullet."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped, PoseArray, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import BatteryState, Imu, LaserScan
from std_msgs.msg import Bool

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import FRAME, MAX_LITTER, STEP
from sweeper_rl.core.geometry import between, compose
from sweeper_rl.core.sectors import fill_sectors
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.ros import messages
from sweeper_rl.ros.messages import LATCHED, NEWEST, SENSOR

JITTER = 0.02  # s by which a step may come early
LONGEST_STEP = 1.0  # s; across a longer gap in odometry, nobody knows what was swept
Sighting = tuple[float, float, float]  # stamp, and x and y in the base frame of that moment


class Senses:
    """Calls `on_frame` for every 0.1 s of odometry, once there is a pose. Ground truth is never read."""

    def __init__(self, node: Node, robot: Robot, on_frame: Callable[[], None]) -> None:
        self.frames = np.zeros((1, 1), FRAME)
        self.frames["ranges"], self.frames["battery"] = np.inf, 1.0
        self.stamp, self.tracker = Time(), PoseTracker()
        self.synchronised = False  # whether each step has a scan of the same stamp, worth waiting for
        self._robot, self._on_frame, self._frame = robot, on_frame, self.frames[0, 0]
        self._due: Odometry | None = None
        self._last: tuple[float, Pose] = (-math.inf, (0.0, 0.0, 0.0))
        self._scan: LaserScan | None = None
        self._gyro: float | None = None
        self._bumped = False
        self._litter: dict[str, list[Sighting]] = {"seen": [], "engaged": [], "removed": []}
        # The executor serves these in order, so that a step's odometry comes after the rest of it.
        node.create_subscription(PoseWithCovarianceStamped, "amcl_pose", self._on_pose, LATCHED)
        node.create_subscription(Bool, "bumper", self._on_bumper, SENSOR)
        for event in ("engaged", "removed"):
            node.create_subscription(PointStamped, f"litter/{event}", partial(self._on_event, event), SENSOR)
        node.create_subscription(PoseArray, "litter/detections", self._on_detections, NEWEST)
        node.create_subscription(Imu, "imu", self._on_imu, NEWEST)
        node.create_subscription(BatteryState, "battery_state", self._on_battery, NEWEST)
        node.create_subscription(LaserScan, "scan", self._on_scan, NEWEST)
        node.create_subscription(Odometry, "odom", self._on_odometry, SENSOR)

    @property
    def scan_age(self) -> float:
        return float(self._frame["t"] - messages.seconds(self._scan.header.stamp)) if self._scan else math.inf

    def _on_pose(self, message: PoseWithCovarianceStamped) -> None:
        pose = messages.read_pose(message.pose.pose)
        if all(map(math.isfinite, pose)):
            self.tracker.add_pose(messages.seconds(message.header.stamp), pose)

    def _on_bumper(self, message: Bool) -> None:
        self._bumped |= message.data

    def _on_event(self, event: str, message: PointStamped) -> None:
        sighting = messages.seconds(message.header.stamp), message.point.x, message.point.y
        self._litter[event] = [*self._litter[event], sighting][-MAX_LITTER:]

    def _on_detections(self, message: PoseArray) -> None:
        stamp = messages.seconds(message.header.stamp)
        self._litter["seen"] = [(stamp, pose.position.x, pose.position.y) for pose in message.poses[:MAX_LITTER]]

    def _on_imu(self, message: Imu) -> None:
        self._gyro = message.angular_velocity.z if math.isfinite(message.angular_velocity.z) else None

    def _on_battery(self, message: BatteryState) -> None:
        if math.isfinite(message.percentage):
            self._frame["battery"] = min(max(message.percentage, 0.0), 1.0)

    def _on_scan(self, message: LaserScan) -> None:
        self._scan = message
        self._step_if_complete()

    def _on_odometry(self, message: Odometry) -> None:
        now, pose = messages.seconds(message.header.stamp), messages.read_pose(message.pose.pose)
        if not all(map(math.isfinite, pose + messages.read_twist(message.twist.twist))):
            return
        if self._due and now != messages.seconds(self._due.header.stamp):  # its scan never came
            self._step(self._due)
        self.tracker.add_odometry(now, pose)
        if not 0 <= now - self._last[0] < STEP - JITTER:
            self._due = message
            self._step_if_complete()
        elif now == self._last[0] and self.synchronised:  # a paused simulation repeats itself, and the pose may be new
            self._fill_pose(now, pose, pose)

    def _step_if_complete(self) -> None:
        if self._due:
            scanned = messages.seconds(self._scan.header.stamp) if self._scan else -math.inf
            if not self.synchronised or scanned >= messages.seconds(self._due.header.stamp):
                self._step(self._due)

    def _step(self, odometry: Odometry) -> None:
        frame, now, pose = self._frame, messages.seconds(odometry.header.stamp), messages.read_pose(odometry.pose.pose)
        (then, before), self._last, self._due, self.stamp = self._last, (now, pose), None, odometry.header.stamp
        plausible = 0 < now - then <= LONGEST_STEP
        plausible &= math.dist(pose[:2], before[:2]) <= 2 * self._robot.max_speed * (now - then)
        frame["speed"], frame["turn"] = messages.read_twist(odometry.twist.twist)
        frame["gyro"] = frame["turn"] if self._gyro is None else self._gyro
        frame["bumper"], self._bumped = self._bumped, False
        if self._scan:
            fill_sectors(frame, messages.read_scan(self._scan), self._robot.radius)
        for kind, sightings in self._litter.items():
            fresh = [one for one in sightings if abs(now - one[0]) <= LONGEST_STEP and math.isfinite(one[1] + one[2])]
            frame[kind] = len(fresh)
            for row, (stamp, x, y) in enumerate(fresh):
                seen_from = self.tracker.odometry_at(stamp) or pose
                frame[f"{kind}_at"][row] = between(pose, compose(seen_from, (x, y, 0.0)))[:2]
            sightings.clear()
        self._fill_pose(now, before if plausible else pose, pose)

    def _fill_pose(self, now: float, before: Pose, after: Pose) -> None:
        """Both ends of the step take the latest correction, so a jump in it paints nothing."""
        if correction := self.tracker.correction:
            frame = self._frame
            frame["t"], (frame["x"], frame["y"], frame["yaw"]) = now, compose(correction, after)
            frame["from_x"], frame["from_y"], frame["from_yaw"] = compose(correction, before)
            self._on_frame()
