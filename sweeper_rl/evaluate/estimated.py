"""The pose of a simulated robot, as the nodes would estimate it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import advance, compose
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.core.types import Pose, Records
from sweeper_rl.estimate.coarse import CoarseLocaliser
from sweeper_rl.estimate.particles import ParticleFilter
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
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


class SimulatedPose:
    """Follows the one robot of a world whose episode has just started. `pose` is `true`, or names a localiser."""

    def __init__(self, config: Config, site: Site, episode: Episode, world: Any, pose: str) -> None:
        self.frames: Records = world.frames.copy()  # with the pose that the robot believes
        self.odometry = ORIGIN
        self.walls = Walls(site.scene)
        self.tracker = PoseTracker(self.walls)
        self._world, self._lost_share = world, config.safety.lost_share
        self._locate = None if pose == "true" else LOCALISERS[pose](site.scene, episode, world)
        if self._locate:
            self._estimate(self._locate, [ORIGIN] * (self.frames.shape[1] + 1))

    def update(self) -> None:
        """After each held action."""
        self.frames[:] = self._world.frames
        odometry = [self.odometry]
        for frame in self.frames[0]:
            odometry.append(advance(odometry[-1], float(frame["speed"]) * STEP, float(frame["turn"]) * STEP))
        self.odometry = odometry[-1]
        if self._locate:
            self._estimate(self._locate, odometry)
            self.tracker.check(self._lost_share, steps=self.frames.shape[1])

    def scan(self) -> PlacedScan:
        """The twin has no whole scans, only the nearest return in each sector."""
        frame = self.frames[0, -1]
        pose = float(frame["x"]), float(frame["y"]), float(frame["yaw"])
        if isinstance(self._world, TwinWorld):
            return PlacedScan(pose, frame["hits"][np.isfinite(frame["ranges"])])
        return PlacedScan(pose, self._world.points[0])

    def matched_scan(self) -> PlacedScan | None:
        """The same, if its pose is good enough to measure the walls from."""
        return self.tracker.take_matched_scan() if self._locate else self.scan()

    def _estimate(self, locate: Localiser, odometry: list[Pose]) -> None:
        """Overwrite every true pose with odometry under the latest correction."""
        now = float(self.frames["t"][0, -1])
        self.tracker.add_odometry(now, self.odometry)
        if rough := locate(self.odometry):
            self.tracker.add_pose(now, rough)
        self.tracker.add_scan(now, self._world.points[0])
        assert self.tracker.correction, "every localiser speaks at the start"
        poses = np.array([compose(self.tracker.correction, pose) for pose in odometry])
        for axis, name in enumerate(("x", "y", "yaw")):
            self.frames[f"from_{name}"] = poses[:-1, axis]
            self.frames[name] = poses[1:, axis]
