"""Monte Carlo localisation with AMCL's likelihood field and update rule."""

import math
from typing import NamedTuple

import numpy as np

from sweeper_rl.core.geometry import between, wrap
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.maps.scene import Scene

UPDATE_MIN_D = 0.25  # m, along either odometry axis alone, as AMCL has it
UPDATE_MIN_A = 0.2  # rad
PUT_DOWN_BY_HAND = 0.15  # m and rad, the standard deviation of a start that a user gives
PARTICLES = 600
BEAMS = 60
SIGMA_HIT = 0.04  # m
STRAY = 0.05  # likelihood of a return that the map does not explain
INDEPENDENT_BEAMS = 20  # neighbouring beams share their errors, so a scan is worth about this many


class Estimate(NamedTuple):
    pose: Pose
    covariance: Floats  # 3 x 3, over x, y and yaw


def has_moved(last: Pose, odometry: Pose) -> bool:
    """Far enough for AMCL to update."""
    travel = max(abs(odometry[0] - last[0]), abs(odometry[1] - last[1]))
    return travel > UPDATE_MIN_D or abs(wrap(odometry[2] - last[2])) > UPDATE_MIN_A


class ParticleFilter:
    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._walls: Walls | None = None
        self._spread = np.zeros(3)  # of a pose that was just given
        self._particles: Floats | None = None
        self._odometry: Pose | None = None  # at the last update
        self.forced = False  # the next scan is weighed even if the robot has not moved

    def set_map(self, scene: Scene) -> None:
        self._walls = Walls(scene)

    def set_pose(self, pose: Pose, deviations: Floats, odometry: Pose | None) -> None:
        """Start again around a pose that held at this odometry, or None for the next one. An update is forced."""
        self._particles = np.asarray(pose + deviations * self._random.standard_normal((PARTICLES, 3)))
        self._spread = np.array(deviations)
        self._odometry = odometry
        self.forced = True

    def update(self, odometry: Pose, points: Floats) -> Estimate | None:
        """Weigh a scan's [return, xy] points in the base frame, if the robot has moved enough since the last one."""
        if self._walls is None or self._particles is None:
            return None
        last = self._odometry or odometry
        motion = between(last, odometry)
        if not (self.forced or has_moved(last, odometry)):
            return None
        self._odometry = odometry
        self.forced = False
        particles = self._moved(self._particles, motion)
        points = points[:: max(len(points) // BEAMS, 1)]
        # A rough pose is narrowed by stages: at once, the few particles near the truth would all be off by a little.
        while self._spread.max() > SIGMA_HIT / 2:
            sigma = max(self._spread.max(), SIGMA_HIT)
            particles = self._resampled(particles, _weights(particles, points, self._walls, sigma))
            self._spread = self._spread * 0.6
            particles += self._spread / 2 * self._random.standard_normal(particles.shape)
        weights = _weights(particles, points, self._walls, SIGMA_HIT)
        self._particles = self._resampled(particles, weights)
        return _summary(particles, weights)

    def _resampled(self, particles: Floats, weights: Floats) -> Floats:
        """Systematic resampling: evenly spaced picks, from one random offset."""
        picks = np.searchsorted(weights.cumsum(), (np.arange(PARTICLES) + self._random.random()) / PARTICLES)
        return np.asarray(particles[np.minimum(picks, PARTICLES - 1)])

    def _moved(self, particles: Floats, motion: Pose) -> Floats:
        """Each [particle, (x, y, yaw)] after the odometry's motion, with noise of its own."""
        ahead, aside, turned = motion
        travel = math.hypot(ahead, aside)
        deviations = 0.003 + np.array([0.08 * travel, 0.04 * travel, 0.2 * travel + 0.08 * abs(turned)])
        dx, dy, dyaw = (motion + deviations * self._random.standard_normal((PARTICLES, 3))).T
        cos, sin = np.cos(particles[:, 2]), np.sin(particles[:, 2])
        return np.asarray(particles + np.column_stack([cos * dx - sin * dy, sin * dx + cos * dy, dyaw]))


def _weights(particles: Floats, points: Floats, walls: Walls, sigma: float) -> Floats:
    """[particle], summing to 1: how well the scan lies on the walls from each."""
    # [particle, beam] end points on the map, as complex numbers
    ends = particles[:, :1] + 1j * particles[:, 1:2] + np.exp(1j * particles[:, 2:]) * (points @ (1, 1j))
    logs = np.log(STRAY + np.exp(-0.5 * (walls.distance(ends.real, ends.imag) / sigma) ** 2)).sum(axis=1)
    weights = np.exp((logs - logs.max()) * min(INDEPENDENT_BEAMS / max(len(points), 1), 1))
    return np.asarray(weights / weights.sum())


def _summary(particles: Floats, weights: Floats) -> Estimate:
    x, y = weights @ particles[:, :2]
    yaw = float(np.angle(weights @ np.exp(1j * particles[:, 2])))
    offsets = particles - (x, y, yaw)
    offsets[:, 2] = np.angle(np.exp(1j * offsets[:, 2]))
    return Estimate((float(x), float(y), yaw), (offsets.T * weights) @ offsets)
