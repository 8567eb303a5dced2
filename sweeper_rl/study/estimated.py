"""Evaluation on an estimated pose: a second task, which sees only what the particle filter believes."""

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.geometry import advance, compose, invert
from sweeper_rl.core.types import Floats, Pose, Records
from sweeper_rl.core.world import Episode, Site
from sweeper_rl.estimate.particles import ParticleFilter
from sweeper_rl.task.task import Task

START_ERROR = 0.03  # m and rad, in the pose that the filter is started from


class Belief:
    def __init__(self, config: Config, site: Site, episode: Episode, frames: Records, points: Floats) -> None:
        """`frames` and the scan's `points` are those at the episode's start."""
        self.task, self.frames = Task(config, [site], 1), frames.copy()
        self._filter, deviations = ParticleFilter(episode.seed), np.full(3, START_ERROR)
        x, y, yaw = np.random.default_rng(episode.seed).normal(episode.start, deviations).tolist()
        self._correction: Pose = x, y, yaw
        self._odometry: Pose = 0.0, 0.0, 0.0
        self._filter.set_map(site.scene)
        self._filter.set_pose(self._correction, deviations, self._odometry)
        self._place([self._odometry] * (frames.shape[1] + 1), points)
        self.task.reset(0, 0, self.frames[0, -1])

    def update(self, frames: Records, points: Floats) -> None:
        self.frames[:], poses = frames, [self._odometry]
        for frame in frames[0]:
            poses.append(advance(poses[-1], float(frame["speed"]) * STEP, float(frame["turn"]) * STEP))
        self._place(poses, points)
        self.task.update(self.frames, np.ones(1, bool))

    def _place(self, odometry: list[Pose], points: Floats) -> None:
        """Overwrite every true pose with odometry under the latest correction, as the nodes do."""
        self._odometry = odometry[-1]
        if estimate := self._filter.update(self._odometry, points):
            self._correction = compose(estimate.pose, invert(self._odometry))
        poses = np.array([compose(self._correction, pose) for pose in odometry])
        for axis, name in enumerate(("x", "y", "yaw")):
            self.frames[f"from_{name}"], self.frames[name] = poses[:-1, axis], poses[1:, axis]
