"""What the policy node has heard from the team, for the same robot's monitor and dashboard."""

from collections.abc import Callable

import numpy as np
from pydantic import BaseModel
from rclpy.node import Node
from std_msgs.msg import String, UInt8MultiArray

from sweeper_rl.core.types import Array, Record
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.mission.team.teammates import Teammate
from sweeper_rl.ros.io.coverage_link import packed, unpacked
from sweeper_rl.ros.io.messages import LATCHED


class TeamNews(BaseModel):
    """It travels as JSON on the latched topic `teammates`."""

    name: str = ""  # of this robot; empty if it is in no team
    teammates: list[Teammate] = []
    ignored: dict[str, str] = {}  # why, by name


class NewsSender:
    def __init__(self, node: Node) -> None:
        self._news = node.create_publisher(String, "teammates", LATCHED)
        self._cells = node.create_publisher(UInt8MultiArray, "teammates_cells", LATCHED)

    def send(self, news: TeamNews) -> None:
        self._news.publish(String(data=news.model_dump_json()))

    def send_cells(self, untouched: Array, job: float) -> None:
        """The tiles' bits that teammates have left. `job` is when the monitor began the coverage that they are for."""
        self._cells.publish(packed({"job": job, "untouched": untouched}))


def follow_news(node: Node, on_news: Callable[[TeamNews], None]) -> None:
    node.create_subscription(String, "teammates", lambda x: on_news(TeamNews.model_validate_json(x.data)), LATCHED)


class NewsForCoverage:
    """Brings the monitor's coverage up to date with its robot's team."""

    def __init__(self, node: Node) -> None:
        self._news = TeamNews()
        self._cells: UInt8MultiArray | None = None
        follow_news(node, self._on_news)
        node.create_subscription(UInt8MultiArray, "teammates_cells", self._on_cells, LATCHED)

    def pass_on(self, coverage: Coverage, frame: Record, job: float) -> None:
        if self._news.name:
            coverage.surroundings.meet(self._news.name, self._news.teammates, frame)
        if self._cells:
            cells, self._cells = unpacked(self._cells), None
            if cells["job"].item() == job and cells["untouched"].shape == coverage.untouched.shape:
                tiles = np.flatnonzero(coverage.untouched & ~cells["untouched"])
                coverage.merge(tiles, cells["untouched"].ravel()[tiles])

    def _on_news(self, news: TeamNews) -> None:
        self._news = news

    def _on_cells(self, message: UInt8MultiArray) -> None:
        self._cells = message
