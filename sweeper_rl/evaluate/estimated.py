"""The job as the robot believes it to be: a second task, on the map's floor and the robot's own pose."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import advance, compose
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Pose
from sweeper_rl.estimate.coarse import CoarseLocaliser
from sweeper_rl.estimate.particles import ParticleFilter
from sweeper_rl.estimate.tracker import LOST_AFTER, PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.coverage import Coverage
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.twin import TwinWorld

START_ERROR = 0.03  # m and rad, in the pose that the filter is started from
ORIGIN: Pose = (0.0, 0.0, 0.0)

Localiser = Callable[[Pose], Pose | None]  # from odometry to a pose on the map, if it has one to give


def particle_filter(scene: Scene, episode: Episode, world: Any) -> Localiser:
    particles, deviations = ParticleFilter(episode.seed), np.full(3, START_ERROR)
    x, y, yaw = np.random.default_rng(episode.seed).normal(episode.start, deviations).tolist()
    particles.set_map(scene)
    particles.set_pose((x, y, yaw), deviations, ORIGIN)

    def locate(odometry: Pose) -> Pose | None:
        estimate = particles.update(odometry, world.points[0])
        return estimate.pose if estimate else None

    return locate


def coarse_localiser(scene: Scene, episode: Episode, world: Any) -> Localiser:
    coarse = CoarseLocaliser(scene.resolution, episode.seed)
    return lambda odometry: coarse.update(odometry, world.truth[0, -1, :3])


LOCALISERS = {"amcl": particle_filter, "coarse": coarse_localiser}


class Belief:
    """It follows the one robot of a world whose episode has just started. `pose` is `true`, or names a localiser."""

    def __init__(self, config: Config, site: Site, episode: Episode, world: Any, pose: str) -> None:
        self.frames = world.frames.copy()
        self.doubts = 0  # steps in a row whose scan contradicts the pose
        self.doubted_steps = 0
        self._world, self._odometry, self._now = world, ORIGIN, 0.0
        self._locate = None if pose == "true" else LOCALISERS[pose](site.scene, episode, world)
        self._tracker = PoseTracker(Walls(site.scene) if self._locate else None)
        self._estimate([ORIGIN] * (self.frames.shape[1] + 1))
        self.coverage = Coverage(config, site, self.frames[0, -1])

    @property
    def lost(self) -> bool:
        return self.doubts >= LOST_AFTER

    def update(self) -> None:
        """After each held action. As in the nodes, nothing counts as swept while the pose is in doubt."""
        self.frames[:], odometry = self._world.frames, [self._odometry]
        for frame in self.frames[0]:
            odometry.append(advance(odometry[-1], float(frame["speed"]) * STEP, float(frame["turn"]) * STEP))
        self._estimate(odometry)
        if self._tracker.is_contradicted(self.coverage.task.config.safety.lost_share):
            self.doubts += self.frames.shape[1]
            self.doubted_steps += self.frames.shape[1]
        else:
            self.doubts = 0
            self.coverage.update(self.frames, self._placed_scan())

    def _placed_scan(self) -> PlacedScan | None:
        """The twin has no whole scans, only the nearest return in each sector."""
        if self._locate:
            return self._tracker.take_matched_scan()
        frame = self.frames[0, -1]
        pose = float(frame["x"]), float(frame["y"]), float(frame["yaw"])
        if isinstance(self._world, TwinWorld):
            return PlacedScan(pose, frame["hits"][np.isfinite(frame["ranges"])])
        return PlacedScan(pose, self._world.points[0])

    def _estimate(self, odometry: list[Pose]) -> None:
        """Overwrite every true pose with odometry under the latest correction."""
        if not self._locate:
            return
        self._odometry = odometry[-1]
        self._now += self.frames.shape[1] * STEP
        self._tracker.add_odometry(self._now, self._odometry)
        if rough := self._locate(self._odometry):
            self._tracker.add_pose(self._now, rough)
        self._tracker.add_scan(self._now, self._world.points[0])
        assert self._tracker.correction, "every localiser speaks at the start"
        poses = np.array([compose(self._tracker.correction, pose) for pose in odometry])
        for axis, name in enumerate(("x", "y", "yaw")):
            self.frames[f"from_{name}"], self.frames[name] = poses[:-1, axis], poses[1:, axis]
