"""One simulated robot as its nodes meet it: its sensors, its commands, and the start that its localiser is given."""

import math
import time
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Float64MultiArray, Header

from sweeper_rl.core.geometry import compose
from sweeper_rl.core.stamped import read_twist, seconds
from sweeper_rl.core.types import Pose
from sweeper_rl.maps.scene import Scene
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import COMMAND, LATCHED, ODOM
from sweeper_rl.ros.io.pacer import Pacer
from sweeper_rl.ros.io.rough_poses import RoughPoses
from sweeper_rl.ros.io.sim_topics import SimTopics

COMMAND_LASTS = 0.5  # s, as on most bases
START_DEVIATION = 0.03  # m and rad, of the initial pose
LOCALISED = 0.3  # m
STANDING = 0.0, 0.0


class SimBase:
    """It is the first robot of `world`."""

    def __init__(
        self, node: Any, world: Any, stamped: bool, is_paced: bool, on_command: Callable[[], None],
        on_progress: Callable[[], None],
    ) -> None:  # fmt: skip
        """`on_progress` is called when a simulation that `is_paced` may have waited long enough."""
        self._node, self._world, self._on_command, self._on_progress = node, world, on_command, on_progress
        self.topics = SimTopics(node, world)
        self._pacer = Pacer() if is_paced else None
        self._stamp = self._began = Time()
        self._episode = 0
        self._localised = self.was_driven = self._had_fallen = False  # in this episode
        self._command = STANDING
        self._commanded_at = -math.inf

        self._maps = node.create_publisher(OccupancyGrid, "map", LATCHED)
        self._episodes = node.create_publisher(Float64MultiArray, "episode", LATCHED)
        self._initial_poses = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        kind = TwistStamped if stamped else Twist
        node.create_subscription(kind, world.config.base.cmd_topic, self._read_command, COMMAND)
        node.create_subscription(Header, "step_done", self._on_step_done, 10)
        self._localiser = RoughPoses(node, self._on_pose)

    @property
    def command(self) -> tuple[float, float]:
        return self._command if self._base_time() - self._commanded_at < COMMAND_LASTS else STANDING

    @property
    def may_step(self) -> bool:
        return not self._pacer or self._pacer.may_step(time.monotonic())

    def begin(self, episode: int, scene: Scene, stamp: Time) -> None:
        """The world has been reset."""
        self._episode, self._began = episode, stamp
        self._localised = self.was_driven = self._had_fallen = False
        self._command = STANDING
        self._set_clock(stamp)
        self._announce()
        self._maps.publish(messages.map_message(scene, stamp))
        self.tell_localizer()
        self.topics.publish_step(stamp)

    def publish_step(self, stamp: Time) -> None:
        self._set_clock(stamp)
        self.topics.publish_step(stamp)
        if self._world.situations["fell"][0, -1] and not self._had_fallen:
            self._had_fallen = True
            self._node.get_logger().error("the robot fell over a drop, and moves no more; call ~/reset")
        if self._world.frames["removed"][0, -1]:
            self._announce()

    def tell_localizer(self) -> None:
        """As a user would in RViz, until the localiser answers: it may not have been listening yet."""
        if correction := self._localiser.correction(ODOM):
            self._on_pose(seconds(self._stamp), compose(correction, self.topics.odometry))
        if not self._localised:
            pose = self._world.truth[0, -1, :3].tolist()
            self._initial_poses.publish(messages.initial_pose(pose, START_DEVIATION, self._stamp))

    def _set_clock(self, stamp: Time) -> None:
        self._stamp = stamp
        if self._pacer:
            self._pacer.stepped(seconds(stamp), time.monotonic())

    def _base_time(self) -> float:
        """By which a command ages. Waiting for the nodes takes the simulated base no time."""
        return seconds(self._stamp) if self._pacer else time.monotonic()

    def _announce(self) -> None:
        facts = {"began": seconds(self._began), "litter_left": self._world.bodies["litter_left"][0]}
        self._episodes.publish(messages.named_numbers({"episode": self._episode} | facts))

    def _on_pose(self, stamp: float, pose: Pose) -> None:
        """After a restart of the bridge, the localiser's first poses may still be of the last room."""
        near = math.dist(pose[:2], self._world.truth[0, -1, :2]) < LOCALISED
        self._localised |= near and stamp >= seconds(self._began)

    def _read_command(self, message: Twist | TwistStamped) -> None:
        self._command = read_twist(message)
        self._commanded_at = self._base_time()
        self.was_driven |= any(self._command)
        self._on_command()
        if self._pacer:
            self._pacer.commanded(any(self._command))
            self._on_progress()

    def _on_step_done(self, message: Header) -> None:
        if self._pacer:
            self._pacer.node_is_done(message.frame_id, seconds(message.stamp), time.monotonic())
            self._on_progress()
