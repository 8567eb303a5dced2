"""The maps that a mapper publishes as it goes: slam_toolbox's, our own, or any other on `map`."""

import time
from collections.abc import Callable

from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node
from std_msgs.msg import Bool

from sweeper_rl.errors import UserError
from sweeper_rl.estimate.live_tracker import LiveTracker
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.messages import LATCHED

SILENT_AFTER = 30.0  # s; slam_toolbox publishes every 5 or 10 s, whether or not the map has changed


class LiveMaps:
    """It keeps a tracker up to date. slam_toolbox builds its map only while someone listens."""

    def __init__(self, node: Node, tracker: LiveTracker, on_map: Callable[[], None] = lambda: None) -> None:
        self.latest: LiveMap | None = None
        self._node, self._tracker, self._on_map = node, tracker, on_map
        self._heard_at = 0.0
        self._refusal = ""  # of the last map
        self._topic = node.create_subscription(OccupancyGrid, "map", self._read, LATCHED).topic_name
        node.create_subscription(Bool, "mapper_lost", self._on_lost, LATCHED)

    @property
    def missing(self) -> str:
        """What the robot has to wait for, if anything."""
        if self._refusal:
            return f"a usable map: {self._refusal}"
        if not self.latest:
            if not self._tracker.odometry.latest:
                return "a map, for which the mapper needs odometry; start the base's drivers"
            if not self._node.count_publishers(self._topic):
                return f"a map: nothing publishes {self._topic} yet; if that lasts, see that a mapper runs"
            return f"a map: none has come on {self._topic}; see that the mapper is active, and gets scans and odometry"
        if time.monotonic() > self._heard_at + SILENT_AFTER:
            return f"a map: none has come on {self._topic} for {SILENT_AFTER:g} s; see the mapper's log"
        return "" if self._tracker.correction else "a pose: the mapper has sent no TF from map to odom"

    def _read(self, message: OccupancyGrid) -> None:
        try:
            live = messages.read_live_map(message)
        except UserError as error:
            self._refusal = str(error)
            return
        self._heard_at, self._refusal = time.monotonic(), ""
        if not (self.latest and live.is_same_as(self.latest)):
            self.latest = live
            self._tracker.use_live_map(live)
            self._on_map()

    def _on_lost(self, message: Bool) -> None:
        self._tracker.mapper_is_lost = message.data
