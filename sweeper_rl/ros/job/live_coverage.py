"""Coverage, fed from topics. The monitor owns one; the policy node and the lockstep trainer follow it."""

import math
import time
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Empty

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import UNKNOWN, pose_of
from sweeper_rl.core.types import Pose
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.warm_up import warm_up_coverage
from sweeper_rl.ros import memory
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.home import PLACES, Home
from sweeper_rl.ros.io.locator import follow_map
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.senses import Senses
from sweeper_rl.ros.job.follower import Follower
from sweeper_rl.ros.job.latency import Latency
from sweeper_rl.ros.nodes.base import SweeperNode

NOT_LOCATED = "a map and a pose"
ASK_EVERY = 1.0  # s


class Event(Enum):
    """What a frame did."""

    NOTHING = auto()  # there is no coverage yet, the pose is in doubt, or a waiting simulator repeated itself
    STARTED = auto()  # a new coverage
    STEPPED = auto()


class SimulatedEpisode(NamedTuple):
    began: float
    litter_left: int


NO_EPISODE = SimulatedEpisode(-math.inf, UNKNOWN)  # as on a real robot


class Options(NamedTuple):
    map_file: str = ""
    check_pose: bool = False
    places_file: str = ""

    @classmethod
    def of(cls, node: SweeperNode) -> "Options":
        return cls(
            node.option("map", "", "a ROS map's YAML, in place of the topic; or `live`, for a map that grows"),
            node.option("check_pose", True, "count nothing while the scan does not fit the map; else update the map"),
            node.option("places", "", PLACES),
        )


class LiveCoverage:
    """`coverage` is None until there is a map and a pose on it. A new map or a new episode starts a new one."""

    def __init__(
        self, node: Node, config: Config, on_frame: Callable[[Event], None], options: Options, follows: bool = False
    ) -> None:
        self.config = config
        self.coverage: Coverage | None = None
        self._missing = NOT_LOCATED
        self.episode = NO_EPISODE
        self.latency = Latency()
        self.counted_at = 0.0  # when work on the last step began, by the steady clock
        self._node, self._on_event, self._check_pose = node, on_frame, options.check_pose
        self._scene: Scene | None = None
        self._site: Site | None = None
        self._mapped_at = self._counted_until = -math.inf
        self.is_roller_off = False
        self.on_new_places: Callable[[], None] = lambda: None
        self.home = Home(node, options.places_file, config.robot, self._on_places)

        self.follower = Follower(node) if follows else None
        node.create_subscription(Float64MultiArray, "episode", self._on_episode, LATCHED)
        self.tracker = self._follow_the_map(options.map_file)
        self.senses = Senses(node, config, self.tracker, self._on_frame)
        self._localiser = node.create_client(Empty, "request_nomotion_update")
        node.create_timer(ASK_EVERY, self._ask_for_pose, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def missing(self) -> str:
        """What the robot waits for, while there is no coverage or it is not located."""
        return self._missing

    @property
    def is_located(self) -> bool:
        return self.tracker.correction is not None

    @property
    def pose(self) -> Pose | None:
        """As of the last frame. None while it is in doubt."""
        is_known = self.coverage and self.tracker.correction and not self.tracker.doubts
        return pose_of(self.senses.frames[0, 0]) if is_known else None

    @property
    def zone(self) -> str:
        """The keep-out zone that the robot is in."""
        return self.home.zones.entered_at(*pose[:2], self.config.robot.radius) if (pose := self.pose) else ""

    def warm_up(self) -> None:
        warm_up_coverage(self.config)

    def restart(self) -> None:
        """Drop the coverage. The next frame starts one on unswept floor."""
        self.coverage = None
        if self.follower:
            self.follower.forget()

    def reconfigure(self, config: Config) -> None:
        """For a network that sees or drives differently. The coverage is a new one, but as swept as the old."""
        self.config = config
        if self.coverage:
            self._carry_over(self.coverage, self.coverage.mapped)

    def _follow_the_map(self, path: str) -> PoseTracker:
        """Returns the tracker, which is kept up to date with it."""
        self.tracker = PoseTracker()
        follow_map(self._node, path, self._on_map)
        return self.tracker

    def _carry_over(self, old: Coverage, site: Site) -> None:
        self.restart()
        memory.collect()
        self.coverage = Coverage(self.config, site, self.senses.frames[0, 0])
        self.coverage.restore(old.untouched, old.map.walls.offsets)
        self.coverage.is_parked = old.is_parked
        self._follow()

    def _on_places(self) -> None:
        old, self._site = self.coverage, None
        if old and old.mapped.zones.shapes == self.home.zones.shapes:
            self._site = old.mapped
        elif old and (site := self._survey()):
            self._carry_over(old, site)
        elif old:
            self.restart()
        self.on_new_places()

    def _ask_for_pose(self) -> None:
        """A parked robot gets no new pose, and a latched one is no use without the odometry of its moment."""
        needs_pose = not self.coverage or not self.tracker.correction or self.tracker.doubts
        if needs_pose and self._localiser.service_is_ready():
            self._localiser.call_async(Empty.Request())

    def _on_episode(self, message: Float64MultiArray) -> None:
        numbers, before = messages.read_named_numbers(message), self.episode
        self.episode = SimulatedEpisode(numbers["began"], int(numbers.get("litter_left", UNKNOWN)))
        self.senses.synchronised = True
        if self.episode.began != before.began:
            self._site = None
            self.tracker.forget_match()  # the robot has been put somewhere else
            self.restart()

    def _on_map(self, scene: Scene, stamp: float) -> None:
        self._mapped_at = stamp
        if self._scene and _are_the_same(self._scene, scene):
            return
        if self.coverage and self.episode is NO_EPISODE:
            self._node.get_logger().warning("the map has changed, so coverage starts again")
        self._scene = scene
        self._site = None
        self.tracker.use_map(Walls(scene))
        self.home.use_map(scene)
        self.restart()

    def _on_frame(self) -> None:
        self._on_event(self._count_frame())

    def _count_frame(self) -> Event:
        stamp = float(self.senses.frames["t"][0, 0])
        is_new = stamp != self._counted_until
        self._counted_until = stamp
        self._follow()
        if self._check_pose:
            self.tracker.check(self.config.safety.lost_share, steps=int(is_new))
        if self.tracker.doubts:
            return Event.NOTHING
        if self.coverage is None:
            return self._start()
        if not is_new:
            return Event.NOTHING
        if self.follower and not self.senses.synchronised:  # a simulator gives each step its command in time
            self.counted_at = time.monotonic()
            self.coverage.task.latency = self.latency.expected(stamp, self.counted_at)
        self.senses.frames["roller_off"] = self.is_roller_off
        scan = self.tracker.take_matched_scan()
        self.coverage.update(self.senses.frames, scan if self._check_pose else None)
        return Event.STEPPED

    def _follow(self) -> None:
        if self.follower and self.coverage:
            if self.follower.has_new_job(self.episode.began):
                self.restart()
            else:
                self.follower.pass_on(self.coverage, self.episode.began)

    def _start(self) -> Event:
        frame = self.senses.frames[0, 0]
        # A map or a pose from before the episode is of another room.
        if self._scene is None or min(self._mapped_at, self.tracker.corrected_at, frame["t"]) < self.episode.began:
            return Event.NOTHING
        if not (site := self._site or self._survey()):
            return Event.NOTHING
        frame["litter_total"] = self.episode.litter_left if self.config.robot.pickup_sensor else UNKNOWN
        frame["removed"] = 0
        memory.collect()
        self.coverage = Coverage(self.config, site, frame)
        self._missing = NOT_LOCATED
        self._follow()
        return Event.STARTED

    def _survey(self) -> Site | None:
        """From where the robot is. One that stands in a zone gets the largest floor, and says where it is."""
        assert self._scene
        if self.home.misfit:
            self._missing = f"places that suit the map: {self.home.misfit}"
            return None
        x, y, _ = pose_of(self.senses.frames[0, 0])
        start = None if self.home.zones.entered_at(x, y, self.config.robot.radius) else (x, y, 0.0)
        try:
            self._site = home_site(self.config, self._scene, start, self.episode.litter_left > 0, self.home.zones)
        except UserError as error:
            self._missing = f"a better pose: {error}"
            self._node.get_logger().warning(str(error), throttle_duration_sec=10)
        return self._site


def _are_the_same(one: Scene, other: Scene) -> bool:
    same_grid = (one.origin, one.resolution) == (other.origin, other.resolution)
    return same_grid and np.array_equal(one.free, other.free)
