import math

import numpy as np
import pytest
from helpers import box_scene, started

from sweeper_rl.core.geometry import compose
from sweeper_rl.core.scan import scan_points
from sweeper_rl.estimate.particles import ParticleFilter
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls

NO_RETURNS = np.zeros((0, 2))


def test_the_filter_holds_the_pose_while_odometry_drifts():
    scene, start = box_scene(blocks=[(2.8, 2.8, 3.4, 3.2)]), (2.0, 1.0, 0.0)
    env = started("bullet", {"policy.hold": 1}, scene, start, seed=3)
    particles, tracker, odometry, errors = ParticleFilter(), PoseTracker(), (0.0, 0.0, 0.0), []
    particles.set_map(scene)
    particles.set_pose(start, np.full(3, 0.02), odometry)
    for step in range(400):
        env.drive(np.array([[0.45, 0.8]]))
        frame = env.world.frames[0, 0]
        for part in ((0, 0, frame["turn"] / 20), (frame["speed"] / 10, 0, frame["turn"] / 20)):
            odometry = compose(odometry, part)
        tracker.add_odometry(step, odometry)
        if estimate := particles.update(odometry, scan_points(env.world.scans[0], env.world.bearings)):
            tracker.add_pose(step, estimate.pose)
        truth = env.world.truth[0, 0, :2]
        errors.append([math.dist(compose(base, odometry)[:2], truth) for base in (tracker.correction, start)])
    corrected, uncorrected = np.max(errors, axis=0)
    assert corrected < 0.04 < 0.2 < uncorrected


def test_a_wrong_pose_is_contradicted_but_a_crowd_is_not():
    scene = box_scene(5, 3, [(2.5, 0, 2.6, 2)])
    points, walls = started("bullet", {}, scene, (1.5, 1.0, 0.0)).world.points[0], Walls(scene)
    crowded = points * np.where(np.arange(len(points)) % 90 < 30, 0.5, 1)[:, None]
    assert not walls.contradict((1.53, 0.97, 0.03), points, 0.3) and not walls.contradict((1.5, 1, 0), crowded, 0.3)
    assert walls.contradict((3.5, 1, 0), points, 0.3) and walls.contradict((1.5, 1, 1.5), points, 0.3)
    assert len(walls.unexplained((1.5, 1, 0), points)) == 0 < len(walls.unexplained((1.5, 1, 0), crowded))


def test_it_speaks_only_when_amcl_would():
    particles = ParticleFilter()
    particles.set_map(box_scene())
    assert particles.update((0, 0, 0), NO_RETURNS) is None
    particles.set_pose((1, 1, 0), np.zeros(3), None)
    path = [(0, 0, 0), (0, 0, 0), (0.24, 0.24, 0.19), (0.26, 0, 0), (0.26, 0, 0.21)]
    assert [particles.update(pose, NO_RETURNS) is not None for pose in path] == [True, False, False, True, True]


def test_a_pose_is_paired_with_the_odometry_of_its_stamp():
    tracker = PoseTracker()
    tracker.add_pose(3, (9, 9, 0))  # latched, from an earlier run
    tracker.add_odometry(10, (0, 0, 0))
    assert tracker.correction is None
    tracker.add_pose(10.5, (5, 5, 0))
    tracker.add_odometry(11, (1, 0, 0))
    assert tracker.correction == pytest.approx((4.5, 5, 0))
