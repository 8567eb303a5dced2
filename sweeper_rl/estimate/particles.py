"""Monte Carlo localisation with AMCL's likelihood field and update rule."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sweeper_rl.core.geometry import between
from sweeper_rl.core.scene import Scene
from sweeper_rl.core.types import Floats, Pose

UPDATE_MIN_D = 0.25  # m, along either odometry axis alone, as AMCL has it
UPDATE_MIN_A = 0.2  # rad
PARTICLES = 600
BEAMS = 60
SIGMA_HIT = 0.04  # m
STRAY = 0.05  # likelihood of a return that the map does not explain
INDEPENDENT_BEAMS = 20  # neighbouring beams share their errors, so a scan is worth about this many


class Estimate(NamedTuple):
    pose: Pose
    covariance: Floats  # 3 x 3, over x, y and yaw


class ParticleFilter:
    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._scene: Scene | None = None
        self._particles: Floats | None = None
        self._odometry: Pose | None = None  # at the last update
        self.forced = False  # the next scan is weighed even if the robot has not moved

    def set_map(self, scene: Scene) -> None:
        inside, outside = ndimage.distance_transform_edt(scene.free), ndimage.distance_transform_edt(~scene.free)
        self._scene = scene
        self._to_wall = np.where(scene.free, inside - 0.5, 0.5 - outside) * scene.resolution  # signed, for smoothness

    def set_pose(self, pose: Pose, deviations: Floats, odometry: Pose | None) -> None:
        """Start again around a pose that held at this odometry, or None for the next one. An update is forced."""
        self._particles = np.asarray(pose + deviations * self._random.standard_normal((PARTICLES, 3)))
        self._odometry, self.forced = odometry, True

    def update(self, odometry: Pose, points: Floats) -> Estimate | None:
        """Weigh a scan's [return, xy] points in the base frame, if the robot has moved enough since the last one."""
        if self._scene is None or self._particles is None:
            return None
        last = self._odometry or odometry
        motion = between(last, odometry)
        moved = max(abs(odometry[0] - last[0]), abs(odometry[1] - last[1])) > UPDATE_MIN_D
        if not (self.forced or moved or abs(motion[2]) > UPDATE_MIN_A):
            return None
        self._odometry, self.forced = odometry, False
        particles = self._moved(self._particles, motion)
        weights = self._weights(particles, points[:: max(len(points) // BEAMS, 1)], self._scene)
        picks = np.searchsorted(weights.cumsum(), (np.arange(PARTICLES) + self._random.random()) / PARTICLES)
        self._particles = particles[np.minimum(picks, PARTICLES - 1)]
        return _summary(particles, weights)

    def _moved(self, particles: Floats, motion: Pose) -> Floats:
        travel, turn = math.hypot(*motion[:2]), abs(motion[2])
        deviations = 0.003 + np.array([0.08 * travel, 0.04 * travel, 0.2 * travel + 0.08 * turn])
        dx, dy, dyaw = (motion + deviations * self._random.standard_normal((PARTICLES, 3))).T
        cos, sin = np.cos(particles[:, 2]), np.sin(particles[:, 2])
        return np.asarray(particles + np.column_stack([cos * dx - sin * dy, sin * dx + cos * dy, dyaw]))

    def _weights(self, particles: Floats, points: Floats, scene: Scene) -> Floats:
        corner = complex(*scene.origin)
        at = particles[:, :1] + 1j * particles[:, 1:2] - corner
        ends = (at + np.exp(1j * particles[:, 2:]) * (points[:, 0] + 1j * points[:, 1])) / scene.resolution
        misses = ndimage.map_coordinates(self._to_wall, [ends.imag - 0.5, ends.real - 0.5], order=1, cval=1.0)
        logs = np.log(STRAY + np.exp(-0.5 * (misses / SIGMA_HIT) ** 2)).sum(axis=1)
        weights = np.exp((logs - logs.max()) * min(INDEPENDENT_BEAMS / max(len(points), 1), 1))
        return np.asarray(weights / weights.sum())


def _summary(particles: Floats, weights: Floats) -> Estimate:
    x, y = weights @ particles[:, :2]
    yaw = float(np.angle(weights @ np.exp(1j * particles[:, 2])))
    offsets = particles - (x, y, yaw)
    offsets[:, 2] = np.angle(np.exp(1j * offsets[:, 2]))
    return Estimate((float(x), float(y), yaw), (offsets.T * weights) @ offsets)
