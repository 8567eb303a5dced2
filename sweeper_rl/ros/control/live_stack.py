"""The dashboard's view of a stack, fed from its topics."""

import json
import os
import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Bool, Float64MultiArray, String

from sweeper_rl.core.stamped import read_pose
from sweeper_rl.core.types import Pose
from sweeper_rl.dashboard.stack import Command, Diagnosis, Layout, NoAnswer, Obstacles, Report, Swept
from sweeper_rl.dashboard.team import TeamView
from sweeper_rl.dashboard.trail import Trail
from sweeper_rl.errors import UserError
from sweeper_rl.estimate.particles import PUT_DOWN_BY_HAND
from sweeper_rl.maps.scene import Scene
from sweeper_rl.ros.control.connection import GATE, MONITOR, POLICY
from sweeper_rl.ros.control.requests import Requests
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.executor import Newest
from sweeper_rl.ros.io.home import PLACES, Home
from sweeper_rl.ros.io.locator import follow_map
from sweeper_rl.ros.io.messages import LATCHED, SENSOR
from sweeper_rl.ros.io.team_news import follow_news
from sweeper_rl.ros.job.plan import JobPlan
from sweeper_rl.ros.launch.arguments import is_a_live_map
from sweeper_rl.ros.nodes.base import SweeperNode

SILENT_AFTER = 5.0  # s; nodes report every second
POSE_LASTS = 2.0  # s
DOCTOR = f"{POLICY}: doctor"
WORDS = "job_state", "job_reason", "gate_state"


class LiveStack(Requests):
    """Only the node's thread writes to it."""

    def __init__(self, node: SweeperNode) -> None:
        super().__init__(node)
        config = node.read_config()
        self.name = _robots_name(node)
        self.robot = config.robot
        self.swept: Swept | None = None
        self.obstacles = Obstacles(0, np.zeros((0, 3)))
        self.trail = Trail()
        self.team = TeamView()
        self.run: Path | None = None
        self.diagnosis = Diagnosis("", {})
        self._words: dict[str, str] = {}  # by topic
        self._figures: dict[str, tuple[float, dict[str, str]]] = {}  # by node: when they were heard, and what they are
        self._prefix = f"{node.get_namespace().strip('/')}/".lstrip("/")
        self._plan, self._weights = JobPlan(), dict[str, float]()
        self._pose: tuple[float, Pose | None] = 0.0, None  # when it was heard
        self._motors_are_on = False
        self._job_began: object = None

        self._home = Home(node, node.option("places", "", PLACES), config.robot, self._lay_out)
        self.places_file, self.layout = self._home.path, Layout(places=self._home.places)
        map_file = node.option("map", "", "a ROS map's YAML, in place of the topic; or `live`, for a map that grows")
        if is_a_live_map(map_file):
            node.create_subscription(OccupancyGrid, "map", self._on_live_map, LATCHED)
        else:
            follow_map(node, map_file, self._on_map)
        for topic in WORDS:
            node.create_subscription(String, topic, partial(self._on_words, topic), LATCHED)
        node.create_subscription(String, "job_plan", self._on_plan, LATCHED)
        node.create_subscription(Bool, "cleaning_motors", self._on_motors, LATCHED)
        node.create_subscription(Float64MultiArray, "reward_weights", self._on_weights, LATCHED)
        node.create_subscription(OccupancyGrid, "coverage_grid", self._on_coverage, LATCHED)
        node.create_subscription(PointCloud2, "obstacles", self._on_obstacles, 1)
        node.create_subscription(PoseStamped, "robot_pose", self._on_pose, SENSOR)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, SENSOR)
        follow_news(node, lambda news: self.team.show(news.name, [x.beacon for x in news.teammates], news.ignored))
        self._odometry = Newest(node, Odometry, config.base.odom_topic)
        self._given_poses = node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)

    def report(self) -> Report:
        job, gate, monitor = map(self._figures_of, (POLICY, GATE, MONITOR))
        heard_at, pose = self._pose
        return Report(
            state=self._words.get("job_state") if job else None,
            reason=self._words.get("job_reason") if job else None,
            gate=self._words.get("gate_state") if gate else None,
            armed=gate["armed"] == "True" if gate else None,
            coverage=_number(monitor, "coverage"),
            swept_m2=_number(monitor, "swept_m2"),
            area_left_m2=_number(job, "area_left_m2"),
            battery=_number(job, "battery"),
            pose=pose if time.monotonic() < heard_at + POSE_LASTS else None,
            has_job=self._plan.is_unfinished,
            job_rooms=self._plan.rooms,
            room_coverage=json.loads(job.get("rooms", "{}")),
            weights=self._weights,
            training=job.get("phase"),
        )

    async def command(self, command: Command) -> str:
        """A request that waited at a node which is still starting would move the robot much later."""
        if command in (Command.START, Command.DOCK) and not self._figures_of(POLICY):
            raise NoAnswer("the policy node is not ready; wait for the stack to start, or see its log")
        return await super().command(command)

    def give_pose(self, pose: Pose) -> None:
        """It is stamped by odometry, whose clock may be a simulator's."""
        if not (odometry := self._odometry.take()):
            raise NoAnswer("there is no odometry; start the base's driver, and try again")
        self._given_poses.publish(messages.initial_pose(pose, PUT_DOWN_BY_HAND, odometry.header.stamp))

    def _figures_of(self, node: str) -> dict[str, str]:
        heard_at, figures = self._figures.get(node, (0.0, {}))
        return figures if time.monotonic() < heard_at + SILENT_AFTER else {}

    def _on_map(self, scene: Scene, _stamp: float) -> None:
        self._home.use_map(scene)
        self._lay_out()

    def _on_live_map(self, message: OccupancyGrid) -> None:
        with suppress(UserError):  # the job says what is wrong with it
            live = messages.read_live_map(message).without_stripes()
            if not (self.layout.live and live.is_same_as(self.layout.live)):
                self.layout = Layout(self.layout.revision + 1, live.scene(), live=live)

    def _lay_out(self) -> None:
        self.layout = Layout(self.layout.revision + 1, self._home.scene, self._home.places, self._home.zones)

    def _on_words(self, topic: str, message: String) -> None:
        self._words[topic] = message.data

    def _on_plan(self, message: String) -> None:
        self._plan = JobPlan.model_validate_json(message.data)

    def _on_motors(self, message: Bool) -> None:
        self._motors_are_on = message.data

    def _on_weights(self, message: Float64MultiArray) -> None:
        self._weights = messages.read_named_numbers(message)

    def _on_coverage(self, grid: OccupancyGrid) -> None:
        if grid.info.map_load_time != self._job_began:
            self._job_began = grid.info.map_load_time
            self.trail.clear()
            self.team.clear()
        percent, origin = messages.grid_cells(grid), read_pose(grid.info.origin)[:2]
        if not (self.swept and self.swept.origin == origin and np.array_equal(self.swept.percent, percent)):
            self.swept = Swept(self.swept.revision + 1 if self.swept else 1, percent, grid.info.resolution, origin)

    def _on_obstacles(self, cloud: PointCloud2) -> None:
        discs = messages.read_disc_cloud(cloud)
        if not np.array_equal(discs, self.obstacles.discs):
            self.obstacles = Obstacles(self.obstacles.revision + 1, discs)

    def _on_pose(self, message: PoseStamped) -> None:
        pose = read_pose(message.pose)
        self._pose = time.monotonic(), pose
        self.trail.add(*pose[:2], self._motors_are_on)

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            if not status.name.startswith(self._prefix):
                continue
            name, figures = status.name.removeprefix(self._prefix), {pair.key: pair.value for pair in status.values}
            if name == DOCTOR:
                self.diagnosis = Diagnosis(status.message, figures)
            elif name in (POLICY, GATE, MONITOR):
                self._figures[name] = time.monotonic(), figures
            if name == POLICY and "run" in figures:
                self.run = Path(figures["run"])


def _robots_name(node: SweeperNode) -> str:
    """Two stacks that could run at once get different names."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    parts = socket.gethostname().partition(".")[0], node.get_namespace().strip("/"), "" if domain == "0" else domain
    return node.option("robot_name", "", "in Home Assistant and on the page") or " ".join(filter(None, parts))


def _number(figures: dict[str, str], key: str) -> float | None:
    number = float(figures.get(key, "nan"))
    return number if np.isfinite(number) else None
