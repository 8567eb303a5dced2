"""Coverage from topics, on a map that grows while the robot cleans."""

from collections.abc import Callable

from rclpy.node import Node

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import UNKNOWN, pose_of
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.live_tracker import LiveTracker
from sweeper_rl.mission.growing import GrowingCoverage
from sweeper_rl.mission.warm_up import warm_up_mapping
from sweeper_rl.ros import memory
from sweeper_rl.ros.io.live_maps import LiveMaps
from sweeper_rl.ros.job.live_coverage import Event, LiveCoverage, Options
from sweeper_rl.ros.launch.arguments import is_a_live_map


class GrowingLiveCoverage(LiveCoverage):
    coverage: GrowingCoverage | None

    start: Pose | None = None  # where the robot was put down

    @property
    def missing(self) -> str:
        return self._maps.missing or "odometry"

    @property
    def is_located(self) -> bool:
        return not self._maps.missing

    def warm_up(self) -> None:
        warm_up_mapping(self.config)

    def reconfigure(self, config: Config) -> None:
        self.config = config
        if self.coverage:
            self.coverage = self.coverage.again(config, self.senses.frames[0, 0])

    def _follow_the_map(self, path: str) -> LiveTracker:
        tracker = LiveTracker()
        self._maps = LiveMaps(self._node, tracker)
        return tracker

    def _count_frame(self) -> Event:
        """A new map is taken up after a step, whose pose is then already that on the new map."""
        self.home.look_for_the_dock(pose_of(self.senses.frames[0, 0]), self.senses.power.is_charging)
        event, before = super()._count_frame(), self.coverage
        if event is Event.STEPPED and before and self._maps.latest:
            self.coverage = before.on(self._maps.latest, self.senses.frames[0, 0])
            if self.coverage is not before:
                memory.collect_soon()
        return event

    def _start(self) -> Event:
        frame = self.senses.frames[0, 0]
        if not self._maps.latest:
            return Event.NOTHING
        self.start = self.start or pose_of(frame)
        frame["litter_total"], frame["removed"] = UNKNOWN, 0
        memory.collect()
        self.coverage = GrowingCoverage(self.config, self._maps.latest, frame, self.start)
        self._follow()
        return Event.STARTED


def live_coverage(
    node: Node, config: Config, on_frame: Callable[[Event], None], options: Options, follows: bool = False
) -> LiveCoverage:
    kind = GrowingLiveCoverage if is_a_live_map(options.map_file) else LiveCoverage
    return kind(node, config, on_frame, options, follows)
