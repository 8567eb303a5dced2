"""Our small mapper, with slam_toolbox's `map` and TF, so that a first job runs without it."""

import time

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.time import Time
from std_msgs.msg import Bool

from sweeper_rl.core.geometry import compose, invert
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.mapper import Mapper
from sweeper_rl.estimate.tracker import Returns
from sweeper_rl.mission.warm_up import warm_up_mapper
from sweeper_rl.ros.io import messages
from sweeper_rl.ros.io.locator import Locator
from sweeper_rl.ros.io.messages import LATCHED, MAP
from sweeper_rl.ros.io.transforms import Broadcaster, planar
from sweeper_rl.ros.nodes.base import SweeperNode

MAP_EVERY = 1.0  # s
LISTENS_FOR = 4.0  # s at the start, for another mapper; a missed greeting between nodes is repeated every 3 s
TRANSFORM_TOLERANCE = 0.2  # s by which slam_toolbox dates its correction ahead
DEVIATION = 0.02  # m and rad
LOST = "tracking is lost; put the robot back where it was, facing the same way"


class Outputs:
    def __init__(self, node: SweeperNode) -> None:
        self.maps = node.create_publisher(OccupancyGrid, "map", LATCHED)
        self.poses = node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self.lost = node.create_publisher(Bool, "mapper_lost", LATCHED)


class MapperNode(SweeperNode):
    """The map's frame is where the robot starts. It publishes nothing beside another mapper."""

    def __init__(self) -> None:
        super().__init__("mapper")
        self._config, self._tf = self.read_config(), Broadcaster(self)
        self._mapper: Mapper | None = None
        self._outputs: Outputs | None = None
        self._used: Returns | None = None
        self._has_a_rival = False
        self._listens_until = time.monotonic() + LISTENS_FOR
        self._locator = Locator(self, self._config, lambda _: self._update(), lambda _: self._update())
        self.every(MAP_EVERY, self._publish_map)
        self.diagnose(lambda: (self._state(), {}))

    def prepare(self) -> None:
        warm_up_mapper(self._config)

    def _state(self) -> str:
        if self._has_a_rival:
            return "idle, as another node publishes the map"
        if not self._mapper:
            return "waiting for a scan and odometry"
        return LOST if self._mapper.is_lost else "mapping"

    def _update(self) -> None:
        """With each scan, once odometry has reached its moment."""
        tracker = self._locator.tracker
        if self._has_a_rival or not tracker.scan or tracker.scan is self._used:
            return
        self._used = scan = tracker.scan
        odometry, raw = tracker.odometry.at(scan.stamp), self._locator.raw.at(scan.stamp)
        if not (odometry and raw):
            return
        self._mapper = self._mapper or Mapper(self._config.robot, (0.0, 0.0, 0.0), odometry)
        was_lost = self._mapper.is_lost
        pose = self._mapper.update(scan.stamp, odometry, scan.points)
        if self._mapper.is_lost and not was_lost:
            self.get_logger().warning(LOST)
        if self._outputs and self._mapper.is_lost != was_lost:
            self._outputs.lost.publish(Bool(data=self._mapper.is_lost))
        if self._outputs and pose:
            self._publish_pose(self._outputs, scan.stamp, pose, raw)

    def _publish_pose(self, outputs: Outputs, stamp: float, pose: Pose, raw_odometry: Pose) -> None:
        outputs.poses.publish(messages.initial_pose(pose, DEVIATION, Time(seconds=stamp).to_msg()))
        valid_until = Time(seconds=stamp + TRANSFORM_TOLERANCE).to_msg()
        correction = compose(pose, invert(raw_odometry))
        self._tf.send_beside_drivers(planar(valid_until, MAP, self._locator.odom_frame, correction))

    def _publish_map(self) -> None:
        self._make_way_for_a_rival()
        if self._has_a_rival or time.monotonic() < self._listens_until:
            return
        self._outputs = self._outputs or Outputs(self)
        if self._mapper and self._used:
            stamp = Time(seconds=self._used.stamp).to_msg()
            self._outputs.maps.publish(messages.live_map_message(self._mapper.live_map(), stamp))

    def _make_way_for_a_rival(self) -> None:
        own = 1 if self._outputs else 0
        if self._has_a_rival or self.count_publishers(self.resolve_topic_name("map")) <= own:
            return
        self._has_a_rival = True
        self.get_logger().info("another node publishes the map, so the robot follows that one")
        for publisher in vars(self._outputs).values() if self._outputs else ():
            self.destroy_publisher(publisher)
        self._outputs = self._mapper = None


NODE = MapperNode
