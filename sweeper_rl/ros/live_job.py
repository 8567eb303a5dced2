"""The task, fed from topics. The monitor, the policy node and the lockstep trainer each keep one."""

import math
from collections.abc import Callable

import numpy as np
from builtin_interfaces.msg import Time
from nav_msgs.msg import OccupancyGrid
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Empty

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP, UNKNOWN
from sweeper_rl.core.scene import Scene
from sweeper_rl.core.sectors import fill_sectors
from sweeper_rl.core.stamped import seconds
from sweeper_rl.core.world import Site
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.ros import messages
from sweeper_rl.ros.locator import follow_map
from sweeper_rl.ros.messages import LATCHED
from sweeper_rl.ros.node import SweeperNode
from sweeper_rl.ros.senses import Senses
from sweeper_rl.task.task import Task

ONE = np.ones(1, bool)
LOST = "the robot is lost, as its scan does not fit the map; give its pose again on initialpose"


def job_options(node: SweeperNode) -> tuple[str, bool]:
    map_file = node.option("map", "", "a ROS map's YAML, in place of the topic")
    return map_file, node.option("check_pose", True, "count nothing as swept while the scan does not fit the map")


class LiveJob:
    """`task` is None until there is a map and a pose on it. A new map or a new episode starts a new job."""

    def __init__(
        self, node: Node, config: Config, on_start: Callable[[], None], on_step: Callable[[], None],
        on_doubt: Callable[[], None] = lambda: None, map_file: str = "", check_pose: bool = False,
    ) -> None:  # fmt: skip
        """With `check_pose`, a step whose scan belies the pose is not judged, and calls `on_doubt` instead."""
        self.config, self._on_start, self._on_step, self._on_doubt = config, on_start, on_step, on_doubt
        self.doubts, self._check_pose = 0, check_pose  # such steps in a row
        self._walls: Walls | None = None
        self.task: Task | None = None
        self.began, self.waiting_for = Time(), "a map and a pose"
        self.episode: dict[str, float] = {}  # what a simulator tells; empty on a real robot
        self.grid: OccupancyGrid | None = None  # the monitor's, for a job that follows it
        self._scene: Scene | None = None
        self._site: Site | None = None
        self._mapped_at = self._judged_at = -math.inf
        self._followed: Time | None = None
        self._node = node
        node.create_subscription(Float64MultiArray, "episode", self._on_episode, LATCHED)
        follow_map(node, map_file, self._on_map)
        self.senses = Senses(node, config, self._on_frame)
        self._localizer = node.create_client(Empty, "request_nomotion_update")
        node.create_timer(1.0, self._ask_for_pose, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _ask_for_pose(self) -> None:
        """A parked robot gets no new pose, and a latched one is no use without the odometry of its moment."""
        if (self.task is None or self.doubts) and self._localizer.service_is_ready():
            self._localizer.call_async(Empty.Request())

    def follow_monitor(self) -> None:
        """The monitor owns the coverage. This job paints ahead of it, and takes its word wherever it knows more."""
        self._node.create_subscription(OccupancyGrid, "coverage_grid", self._on_grid, LATCHED)

    def restart(self, config: Config | None = None) -> None:
        """Drop the job. The next frame starts one on unswept floor."""
        self.task, self.config, self._followed = None, config or self.config, None

    def rehearse(self) -> Task:
        """Run every kernel once on a made-up room, so that none is compiled inside a callback."""
        site = home_site(self.config, Scene.from_grid(np.ones((20, 20), bool), 0.05, (-0.5, -0.5)))
        task, frames = Task(self.config, [site], 1), self.senses.frames.copy()
        fill_sectors(frames[0, 0], np.ones((1, 2)), self.config.robot.radius)
        task.reset(0, 0, frames[0, 0])
        task.update(frames, ONE)
        task.adopt(0, site.floor.cells)
        return task

    def _on_episode(self, message: Float64MultiArray) -> None:
        before, self.episode = self.episode, messages.read_named_numbers(message)
        self.senses.synchronised = True
        if before.get("began") != self.episode["began"]:
            self._site = None
            self.restart()

    def _on_map(self, scene: Scene, stamp: float) -> None:
        old, self._mapped_at = self._scene, stamp
        if (
            old
            and (old.origin, old.resolution) == (scene.origin, scene.resolution)
            and np.array_equal(old.free, scene.free)
        ):
            return
        if self.task and not self.episode:
            self._node.get_logger().warning("the map has changed, so coverage starts again")
        self._scene, self._site, self._walls = scene, None, Walls(scene) if self._check_pose else None
        self.restart()

    def _on_grid(self, message: OccupancyGrid) -> None:
        self.grid = message
        if self.task and self._followed not in (None, message.info.map_load_time):  # the monitor was reset
            self.restart()
        self._adopt()

    def _adopt(self) -> None:
        if self.task and self.grid and seconds(self.grid.header.stamp) >= self.episode.get("began", -math.inf):
            if (left := messages.read_coverage(self.grid, self.task.sites[0].floor)) is not None:
                self._followed = self.grid.info.map_load_time
                self.task.adopt(0, left)

    @property
    def following(self) -> bool:
        return self._followed is not None

    def _on_frame(self) -> None:
        frame = self.senses.frames[0, 0]
        fresh, self._judged_at = frame["t"] != self._judged_at, float(frame["t"])
        if not self._belied():
            self.doubts = 0
        elif not self.doubts or self.senses.scan_age >= -STEP:  # odometry that trails the scan is one doubt in all
            self.doubts += 1
        if self.doubts:
            self.waiting_for = f"a better pose: {LOST}"
            self._on_doubt()
        elif self.task is None:
            self._start()
        elif fresh:
            self.task.update(self.senses.frames, ONE)
            self._on_step()

    def _belied(self) -> bool:
        """A localiser's own covariance does not show that it is lost."""
        scan = self.senses.locator.scan
        if not (self._walls and scan and (pose := self.senses.locator.pose_at(scan.t))):
            return False
        return self._walls.belie(pose, scan.points, self.config.safety.lost_share)

    def _start(self) -> None:
        frame, began = self.senses.frames[0, 0], self.episode.get("began", -math.inf)
        # A map or a pose from before the episode is of another room.
        if self._scene is None or min(self._mapped_at, self.senses.locator.tracker.corrected_at, frame["t"]) < began:
            return
        pieces = int(self.episode.get("litter_left", UNKNOWN))
        try:
            self._site = self._site or home_site(self.config, self._scene, (frame["x"], frame["y"], 0.0), pieces > 0)
        except UserError as error:
            self.waiting_for = f"a better pose: {error}"
            self._node.get_logger().warning(str(error), throttle_duration_sec=10)
            return
        frame["litter_total"], frame["removed"] = pieces if self.config.robot.pickup_sensor else UNKNOWN, 0
        self.task, self.began = Task(self.config, [self._site], 1), self.senses.stamp
        self.task.reset(0, 0, frame)
        self._adopt()
        self._on_start()
