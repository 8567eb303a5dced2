"""The pose and the map of a simulated robot that is given no map, as our mapper's node would make them."""

from typing import Any

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP, pose_of
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import ORIGIN
from sweeper_rl.estimate.mapper import Mapper
from sweeper_rl.estimate.partial_walls import PartialWalls
from sweeper_rl.evaluate.estimated import BelievedPose
from sweeper_rl.maps.live_map import LiveMap
from sweeper_rl.worlds.protocol import Episode

MAP_EVERY = 1.0  # s


class SimulatedMapping(BelievedPose):
    """The map's frame is the true one at the start, so that the two maps can be compared. It is told nothing else."""

    def __init__(self, config: Config, episode: Episode, world: Any, has_true_pose: bool) -> None:
        super().__init__(world)
        self._mapper, self._has_true_pose = Mapper(config.robot, episode.start, ORIGIN), has_true_pose
        self._mapper.add(0.0, self.scan())
        self._publish()

    @property
    def is_known(self) -> bool:
        return not self._mapper.is_lost

    def update(self) -> None:
        odometry, now = self._follow_the_wheels(), float(self.frames["t"][0, -1])
        if self._has_true_pose:
            self._mapper.add(now, self.scan())
        else:
            self._mapper.update(now, self.odometry, self._world.points[0])
            self._place_frames(self._mapper.correction, odometry)
        self.doubts = self.doubts + self.frames.shape[1] if self._mapper.is_lost else 0
        if now > self._mapped_at + MAP_EVERY - STEP / 2:
            self._publish()

    def matched_scan(self) -> PlacedScan | None:
        return self.scan()

    def _publish(self) -> None:
        self._mapped_at = float(self.frames["t"][0, -1])
        self.live: LiveMap = self._mapper.live_map()
        self.walls = PartialWalls.around(self.live, pose_of(self.frames[0, -1]))
