"""From a robot's topics to frames: the third world, beside the twin and PyBullet."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped, PoseArray
from rclpy.node import Node
from sensor_msgs.msg import Imu
from std_msgs.msg import Header

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import FRAME, MAX_LITTER, STEP
from sweeper_rl.core.geometry import between, compose, moved
from sweeper_rl.core.sectors import fill_sectors
from sweeper_rl.core.stamped import seconds
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.executor import Newest
from sweeper_rl.ros.io.hazards import StepHazards
from sweeper_rl.ros.io.locator import Locator, Motion
from sweeper_rl.ros.io.messages import NEWEST, SENSOR
from sweeper_rl.ros.io.power import Power
from sweeper_rl.safety.hazard_readings import Hazard

JITTER = 0.02  # s by which a step may come early
SAME_MOMENT = 0.06  # s between a gyro reading and the odometry that it is compared with
LONGEST_STEP = 1.0  # s; across a longer gap in odometry, nobody knows what was swept


class Sighting(NamedTuple):
    """Of a piece of litter, in the base frame of that moment."""

    stamp: float
    x: float
    y: float


class Senses:
    """Calls `on_frame` for every 0.1 s of odometry, whatever its rate, once there is a pose. It never reads truth."""

    def __init__(self, node: Node, config: Config, tracker: PoseTracker, on_frame: Callable[[], None]) -> None:
        self.frames = np.zeros((1, 1), FRAME)
        self.frames["ranges"] = np.inf
        self.frames["battery"] = 1.0
        self.stamp = Time()
        self.synchronised = False  # whether scans bear the stamps of steps, and so are worth waiting for
        self._robot = config.robot
        self._on_frame = on_frame
        self.on_unplaced_frame: Callable[[], None] = lambda: None  # in its place, while there is no pose
        self._frame = self.frames[0, 0]
        self._due: Motion | None = None  # the end of a step that waits for its scan
        self._last = Motion(Time(), -math.inf, (0.0, 0.0, 0.0), 0.0, 0.0)
        self._stepped_to = -math.inf  # stays on a grid of steps, so that they count time truly
        self._imu: Imu | None = None
        self._gyro_beyond_odometry = 0.0  # rad/s
        self._litter: dict[str, list[Sighting]] = {"seen": [], "engaged": [], "removed": []}
        self._name = node.get_name()
        self._steps_done = node.create_publisher(Header, "step_done", 10)
        self._hazards = StepHazards(node, config.base)
        for event, topic in (("engaged", "litter/engaged"), ("removed", config.base.pickup_topic)):
            node.create_subscription(PointStamped, topic, partial(self._on_event, event), SENSOR)
        node.create_subscription(PoseArray, "litter/detections", self._on_detections, NEWEST)
        self._imus = Newest(node, Imu, config.base.imu_topic)  # some bases send 100 a second
        self.power = Power(node, config.base)
        self.locator = Locator(node, config, self._on_motion, lambda _: self._step_if_complete(), tracker)

    @property
    def scan_age(self) -> float:
        """Infinite if there is none, or it is blind."""
        scan = self.locator.scan
        return float(self._last.t - scan.t) if scan and not scan.blind else math.inf

    def _on_event(self, event: str, message: PointStamped) -> None:
        sighting = Sighting(seconds(message.header.stamp), message.point.x, message.point.y)
        self._litter[event] = [*self._litter[event], sighting][-MAX_LITTER:]

    def _on_detections(self, message: PoseArray) -> None:
        stamp = seconds(message.header.stamp)
        self._litter["seen"] = [Sighting(stamp, x.position.x, x.position.y) for x in message.poses[:MAX_LITTER]]

    def _read_imu(self) -> None:
        message = self._imus.take()
        if message and math.isfinite(message.angular_velocity.z) and message.angular_velocity_covariance[0] >= 0:
            self._imu = message

    def _gyro(self, motion: Motion) -> float:
        """The turn rate about the base's own upright axis, however the IMU is mounted; odometry's if there is none."""
        apart = abs(motion.t - seconds(self._imu.header.stamp)) if self._imu else math.inf
        if not self._imu or apart >= LONGEST_STEP:
            return motion.turn
        if apart < SAME_MOMENT:  # else a change of the turn rate in between would pass for unequal wheels
            mount, rates = self.locator.mounts.pose_on_base(self._imu.header.frame_id), self._imu.angular_velocity
            gyro = rates.z if mount is None else mount[2, :3] @ np.nan_to_num((rates.x, rates.y, rates.z))
            self._gyro_beyond_odometry = float(gyro) - motion.turn
        return motion.turn + self._gyro_beyond_odometry

    def _read_battery(self) -> None:
        self.power.read()
        self._frame["battery"] = 1.0 if self.power.charge is None else self.power.charge
        self._frame["charging"] = bool(self.power.is_charging)

    def _on_motion(self, motion: Motion) -> None:
        if self._due and motion.t != self._due.t:  # its scan never came
            self._step_to(self._due)
        if motion.t < self._last.t or motion.t - self._stepped_to >= STEP - JITTER:
            self._due = motion
            self._step_if_complete()
        elif motion.t == self._last.t and self.synchronised:  # a paused simulation repeats itself; the pose may be new
            self._fill_pose(motion.t, motion.pose, motion.pose)
            self._say_done()

    def _step_if_complete(self) -> None:
        if self._due:
            scanned = self.locator.scan.t if self.locator.scan else -math.inf
            if not self.synchronised or self._robot.lidar_rate * STEP < 1 or scanned >= self._due.t:
                self._step_to(self._due)
                self._say_done()

    def _say_done(self) -> None:
        """A simulator that runs faster than the clock waits for this."""
        if self.synchronised:
            self._steps_done.publish(messages.header(self.stamp, self._name))

    def _step_to(self, motion: Motion) -> None:
        """As many steps as have passed, so that slow odometry still gives one for every 0.1 s."""
        last = self._last
        self._last = motion
        self._due = None
        self.stamp = motion.stamp
        self._read_imu()
        self._read_battery()
        gap = motion.t - last.t
        could_have_driven = math.dist(motion.pose[:2], last.pose[:2]) <= 2 * self._robot.max_speed * gap
        if not (0 < gap <= LONGEST_STEP and could_have_driven):  # a step that sweeps nothing on the way
            self._stepped_to = motion.t
            self._step(motion, before=motion.pose)
            return
        steps = int((motion.t - self._stepped_to + JITTER) / STEP + 1e-6)
        self._stepped_to += steps * STEP
        before = last.pose
        for steps_left in reversed(range(steps)):
            t = motion.t - gap * steps_left / steps
            pose = self.locator.tracker.odometry.at(t) or motion.pose
            self._step(motion._replace(t=t, pose=pose), before)
            before = pose

    def _step(self, motion: Motion, before: Pose) -> None:
        frame, scan = self._frame, self.locator.scan
        frame["speed"], frame["turn"] = motion.speed, motion.turn
        frame["gyro"] = self._gyro(motion)
        hazards = self._hazards.end_step()
        frame["bumper"], frame["cliff"] = Hazard.BUMPER in hazards, Hazard.CLIFF in hazards
        if scan:
            fill_sectors(frame, moved(self._seen_from(scan.t, motion.pose), scan.points), self._robot.radius)
        for kind, sightings in self._litter.items():
            fresh = [x for x in sightings if abs(motion.t - x.stamp) <= LONGEST_STEP and math.isfinite(x.x + x.y)]
            frame[kind] = len(fresh)
            for row, (stamp, x, y) in enumerate(fresh):
                frame[f"{kind}_at"][row] = compose(self._seen_from(stamp, motion.pose), (x, y, 0.0))[:2]
            sightings.clear()
        self._fill_pose(motion.t, before, motion.pose)

    def _seen_from(self, stamp: float, now: Pose) -> Pose:
        """Where the base was at a stamp, in its present frame."""
        return between(now, self.locator.tracker.odometry.at(stamp) or now)

    def _fill_pose(self, now: float, before: Pose, after: Pose) -> None:
        """Both ends of the step take the latest correction, so a jump in it paints nothing."""
        if correction := self.locator.tracker.correction:
            frame = self._frame
            frame["t"] = now
            frame["x"], frame["y"], frame["yaw"] = compose(correction, after)
            frame["from_x"], frame["from_y"], frame["from_yaw"] = compose(correction, before)
            self._on_frame()
        else:
            self.on_unplaced_frame()
