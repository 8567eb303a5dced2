"""Keeps a node's coverage the same as the reward monitor's, which owns it."""

from typing import NamedTuple

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from std_srvs.srv import Trigger

from sweeper_rl.core.stamped import seconds
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import Floor
from sweeper_rl.mission.coverage import Coverage, Report
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.coverage_link import CoverageReceiver
from sweeper_rl.ros.io.messages import LATCHED


class Heading(NamedTuple):
    """Of the monitor's latest word."""

    job: float  # when the monitor began it
    until: float


class Follower:
    def __init__(self, node: Node) -> None:
        self._receiver = CoverageReceiver(node)
        self._grid: OccupancyGrid | None = None
        self._passed_on: Report | None = None
        self._job: float | None = None  # that is being followed
        self._ended_job: float | None = None
        self._node = node
        self._grid_topic = node.create_subscription(OccupancyGrid, "coverage_grid", self._on_grid, LATCHED).topic_name
        self._reset = node.create_client(Trigger, "reward_monitor/reset")

    @property
    def is_following(self) -> bool:
        return self._job is not None

    @property
    def job(self) -> float | None:
        """When the monitor began the one that is being followed."""
        return self._job

    def forget(self) -> None:
        self._job = self._passed_on = None

    def ask_for_new_job(self) -> None:
        """Until the monitor has begun one, its words are of the old job, and are ignored."""
        if not (heading := self._heading()):
            return
        if self._node.count_publishers(self._grid_topic) and not self._reset.service_is_ready():
            raise UserError(f"the last job has ended, and nothing offers {self._reset.srv_name}; reset your monitor")
        self._ended_job = heading.job
        self._reset.call_async(Trigger.Request())

    def has_new_job(self, episode_began: float) -> bool:
        """Whether the monitor has been reset since it was last followed."""
        heading = self._heading()
        return heading is not None and heading.until >= episode_began and self._job not in (None, heading.job)

    def pass_on(self, coverage: Coverage, episode_began: float) -> None:
        heading, report = self._heading(), self._receiver.report
        if heading is None or heading.until < episode_began or heading.job == self._ended_job:
            return
        if report is None:
            self._pass_on_tiles(coverage, heading)
        elif report is not self._passed_on and _have_the_same_tiles(coverage.floor, report):
            self._job = heading.job
            self._passed_on = report
            coverage.follow(report)

    def _pass_on_tiles(self, coverage: Coverage, heading: Heading) -> None:
        """A user's own monitor may give only `coverage_grid`. Its word is taken wherever it has swept more."""
        if (left := messages.read_coverage(self._grid, coverage.floor)) is not None:
            self._job = heading.job
            coverage.task.adopt(0, left)

    def _on_grid(self, message: OccupancyGrid) -> None:
        self._grid = message

    def _heading(self) -> Heading | None:
        if report := self._receiver.report:
            return Heading(self._receiver.job, report.until)
        if self._grid and not self._receiver.has_sender:
            return Heading(seconds(self._grid.info.map_load_time), seconds(self._grid.header.stamp))
        return None


def _have_the_same_tiles(own: Floor, report: Report) -> bool:
    same_shape = own.bits.shape == report.floor.bits.shape == report.untouched.shape
    return same_shape and bool(np.allclose(own.origin, report.floor.origin, atol=1e-3))
