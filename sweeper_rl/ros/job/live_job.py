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
from sweeper_rl.core.frames import UNKNOWN
from sweeper_rl.core.sectors import fill_sectors
from sweeper_rl.core.stamped import seconds
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.coverage_link import CELLS_TOPIC, CoverageReceiver, Swept
from sweeper_rl.ros.io.locator import follow_map
from sweeper_rl.ros.io.messages import LATCHED
from sweeper_rl.ros.io.senses import Senses
from sweeper_rl.ros.nodes.base import SweeperNode
from sweeper_rl.task.task import Task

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
        """With `check_pose`, a step whose scan contradicts the pose is not judged, and calls `on_doubt` instead."""
        self.config, self._on_start, self._on_step, self._on_doubt = config, on_start, on_step, on_doubt
        self.doubts, self._check_pose = 0, check_pose  # such steps in a row
        self.coverage: Coverage | None = None
        self._receiver: CoverageReceiver | None = None
        self._taken: Swept | None = None
        self.began, self.waiting_for = Time(), "a map and a pose"
        self.episode: dict[str, float] = {}  # what a simulator tells; empty on a real robot
        self.grid: OccupancyGrid | None = None  # the monitor's, for a job that follows it
        self._scene: Scene | None = None
        self._site: Site | None = None
        self._mapped_at = self._judged_at = -math.inf
        self._followed: float | None = None  # when the monitor began the job that this one follows
        self._node = node
        node.create_subscription(Float64MultiArray, "episode", self._on_episode, LATCHED)
        self._tracker = PoseTracker()
        follow_map(node, map_file, self._on_map)
        self.senses = Senses(node, config, self._tracker, self._on_frame)
        self._localizer = node.create_client(Empty, "request_nomotion_update")
        node.create_timer(1.0, self._ask_for_pose, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def task(self) -> Task | None:
        return self.coverage.task if self.coverage else None

    def _ask_for_pose(self) -> None:
        """A parked robot gets no new pose, and a latched one is no use without the odometry of its moment."""
        if (self.task is None or self.doubts or not self._tracker.correction) and self._localizer.service_is_ready():
            self._localizer.call_async(Empty.Request())

    def follow_monitor(self) -> None:
        """The monitor owns the coverage. This job takes its word, and paints only the steps since."""
        self._receiver = CoverageReceiver(self._node)
        self._node.create_subscription(OccupancyGrid, "coverage_grid", self._on_grid, LATCHED)

    def restart(self, config: Config | None = None) -> None:
        """Drop the job. The next frame starts one on unswept floor."""
        self.coverage, self._followed, self._taken = None, None, None
        self.config = config or self.config

    def rehearse(self) -> Task:
        """Run every kernel once on a made-up room, so that none is compiled inside a callback."""
        site = home_site(self.config, Scene.from_grid(np.ones((20, 20), bool), 0.05, (-0.5, -0.5)))
        frames = self.senses.frames.copy()
        fill_sectors(frames[0, 0], np.ones((1, 2)), self.config.robot.radius)
        coverage = Coverage(self.config, site, frames[0, 0])
        coverage.update(frames, None)
        coverage.restore(coverage.untouched)
        coverage.task.adopt(0, site.floor.cells)
        return coverage.task

    def _on_episode(self, message: Float64MultiArray) -> None:
        before, self.episode = self.episode, messages.read_named_numbers(message)
        self.senses.synchronised = True
        if before.get("began") != self.episode["began"]:
            self._site = None
            self._tracker.forget_match()  # the robot has been put somewhere else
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
        self._scene, self._site = scene, None
        self._tracker.use_map(Walls(scene))
        self.restart()

    def _on_grid(self, message: OccupancyGrid) -> None:
        self.grid = message

    def _adopt(self) -> None:
        """A monitor that gives only `coverage_grid` is followed tile by tile, wherever it has swept more."""
        if not (self.coverage and self._receiver):
            return
        floor, swept, grid = self._receiver.floor, self._receiver.swept, self.grid
        if floor and swept:
            if swept is not self._taken and self._receiver.is_of(self.coverage.floor):
                if self._is_our_job(swept.job, swept.until):
                    self._taken = swept
                    self.coverage.follow(floor, swept.untouched, swept.until)
        elif grid and not self._node.count_publishers(self._node.resolve_topic_name(CELLS_TOPIC)):
            left, task = messages.read_coverage(grid, self.coverage.floor), self.coverage.task
            if left is not None and self._is_our_job(seconds(grid.info.map_load_time), seconds(grid.header.stamp)):
                task.adopt(0, left)

    def _is_our_job(self, job: float, stamp: float) -> bool:
        """If the monitor has been reset, this job starts again too."""
        if stamp < self.episode.get("began", -math.inf):
            return False
        if self._followed not in (None, job):
            self.restart()
            return False
        self._followed = job
        return True

    @property
    def following(self) -> bool:
        return self._followed is not None

    def _on_frame(self) -> None:
        self._adopt()
        frame = self.senses.frames[0, 0]
        fresh, self._judged_at = frame["t"] != self._judged_at, float(frame["t"])
        if not (self._check_pose and self._tracker.is_contradicted(self.config.safety.lost_share)):
            self.doubts = 0
        elif fresh or not self.doubts:
            self.doubts += 1
        if self.doubts:
            self.waiting_for = f"a better pose: {LOST}"
            self._on_doubt()
        elif self.coverage is None:
            self._start()
        elif fresh:
            scan = self._tracker.take_matched_scan()
            self.coverage.update(self.senses.frames, scan if self._check_pose else None)
            self._on_step()

    def _start(self) -> None:
        frame, began = self.senses.frames[0, 0], self.episode.get("began", -math.inf)
        # A map or a pose from before the episode is of another room.
        if self._scene is None or min(self._mapped_at, self._tracker.corrected_at, frame["t"]) < began:
            return
        pieces = int(self.episode.get("litter_left", UNKNOWN))
        try:
            self._site = self._site or home_site(self.config, self._scene, (frame["x"], frame["y"], 0.0), pieces > 0)
        except UserError as error:
            self.waiting_for = f"a better pose: {error}"
            self._node.get_logger().warning(str(error), throttle_duration_sec=10)
            return
        frame["litter_total"], frame["removed"] = pieces if self.config.robot.pickup_sensor else UNKNOWN, 0
        self.coverage, self.began = Coverage(self.config, self._site, frame), self.senses.stamp
        self._adopt()
        self._on_start()
