"""A rough localiser, scans and odometry, joined into one pose."""

import math

import numpy as np
import pytest
from helpers import box_scene, scan_of
from hypothesis import given
from hypothesis import strategies as st

from sweeper_rl.estimate.coarse import CoarseLocaliser
from sweeper_rl.estimate.matching import match, search
from sweeper_rl.estimate.odometry import OdometryHistory
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls

HOME = box_scene(5, 3.5, [(2.5, 0, 2.55, 2), (0, 2.8, 0.9, 3.5)])
WALLS, HERE, STILL = Walls(HOME), (1.5, 1.0, 0.4), (0.0, 0.0, 0.0)
SCAN = scan_of(HOME, HERE)
errors = st.floats(-0.2, 0.2)


def tracking(scene=HOME, pose=HERE):
    tracker = PoseTracker(Walls(scene))
    tracker.add_odometry(1, STILL)
    tracker.add_pose(1, pose)
    tracker.add_scan(1, scan_of(scene, pose))
    return tracker


@given(errors, errors, errors)
def test_a_search_finds_the_last_centimetre_even_across_a_thin_wall(dx, dy, turned):
    found = search(WALLS, (HERE[0] + dx, HERE[1] + dy, HERE[2] + turned), SCAN)
    assert found.pose == pytest.approx(HERE, abs=0.005) and found.fit > 0.9


def test_a_crowd_does_not_pull_the_pose():
    crowded = SCAN * np.where(np.arange(len(SCAN)) % 90 < 30, 0.6, 1)[:, None]
    assert match(WALLS, (1.54, 0.96, 0.43), crowded).pose == pytest.approx(HERE, abs=0.005)


def test_along_a_bare_corridor_the_guess_is_kept():
    corridor = box_scene(20, 1.2)
    found = search(Walls(corridor), (10.1, 0.65, 0.05), scan_of(corridor, (10, 0.6, 0)))
    assert found.pose == pytest.approx((10.1, 0.6, 0), abs=0.005)


def test_a_localiser_that_goes_astray_is_overruled():
    tracker = tracking()
    tracker.add_pose(1, (3.6, 1.2, 0.4))
    assert tracker.pose_at(1) == pytest.approx(HERE, abs=0.005)
    assert tracker.overruled and not tracker.is_contradicted(0.3)


def test_even_a_poor_fit_in_a_crowd_overrules_a_worse_one():
    tracker = tracking()
    tracker.add_scan(1, SCAN * np.where(np.arange(len(SCAN)) % 90 < 42, 0.6, 1)[:, None])
    tracker.add_pose(1, (3.7, 2.6, 1.0))
    assert tracker.pose_at(1) == pytest.approx(HERE, abs=0.01) and tracker.overruled


def test_a_scan_that_a_crowd_hides_the_walls_from_is_still_handed_on_once():
    tracker = tracking()
    for tick in range(1, 31):
        hidden = np.arange(len(SCAN)) < 0.75 * len(SCAN) * max(tick - 10, 0) / 20
        tracker.add_odometry(1 + tick / 10, STILL)
        tracker.add_scan(1 + tick / 10, SCAN * np.where(hidden, 0.5, 1)[:, None])
    assert tracker.take_matched_scan().pose == pytest.approx(HERE, abs=0.02)
    assert tracker.take_matched_scan() is None


def test_where_two_places_look_alike_the_localiser_decides():
    tracker = tracking(box_scene(4, 3), (1, 1, 0))
    tracker.add_pose(1, (3.05, 2, math.pi))
    assert tracker.pose_at(1)[:2] == pytest.approx((3, 2), abs=0.005) and not tracker.overruled


def test_a_carried_robot_is_in_doubt_until_it_is_told_its_place():
    tracker, there = tracking(), (4.0, 2.5, 2.0)
    tracker.add_scan(1, scan_of(HOME, there))
    assert tracker.is_contradicted(0.3)
    tracker.add_pose(1, (4.1, 2.4, 2.1))
    assert tracker.pose_at(1) == pytest.approx(there, abs=0.005) and not tracker.is_contradicted(0.3)


def test_scans_wait_for_odometry_that_trails_them():
    tracker = PoseTracker(WALLS)
    tracker.add_odometry(0, STILL)
    tracker.add_pose(0, (1.55, 1.05, 0.4))
    for tick in range(1, 6):
        tracker.add_scan(tick / 10 + 0.3, SCAN)
        tracker.add_odometry(tick / 10, STILL)
    assert tracker.pose_at(0.5) == pytest.approx(HERE, abs=0.005)


def test_a_clock_that_steps_back_keeps_the_pose_and_a_restarted_driver_does_not():
    tracker = tracking()
    tracker.add_odometry(1.1, (0.01, 0, 0))
    tracker.add_odometry(0.8, (0.02, 0, 0))
    assert math.dist(tracker.pose_at(0.8)[:2], HERE[:2]) == pytest.approx(0.02, abs=0.005)
    tracker.add_odometry(0.1, (-3, 2, 1))
    assert tracker.correction is None


def test_the_coarse_localiser_is_off_by_six_centimetres_biased_and_seldom_heard():
    localiser = CoarseLocaliser(0.05, seed=1)
    poses = [localiser.update((0.05 * step + 0.001 * step, 0, 0), STILL) for step in range(50_000)]
    spoken = np.array([pose for pose in poses if pose])
    assert len(spoken) == len(poses) / 5
    assert np.median(np.hypot(*spoken[:, :2].T)) == pytest.approx(0.06, abs=0.01)
    assert spoken.mean(axis=0) == pytest.approx((-0.025, -0.025, 0), abs=0.01)


def test_returns_that_have_slipped_past_the_middle_of_a_thin_wall_do_not_hold_the_pose_there():
    beside_the_thin_wall = (2.3, 1.0, 0.0)
    found = match(WALLS, (2.355, 1.0, 0.0), scan_of(HOME, beside_the_thin_wall))
    assert found.pose == pytest.approx(beside_the_thin_wall, abs=0.005)


def test_odometry_is_interpolated_the_short_way_round():
    history = OdometryHistory()
    history.add(0, (0, 0, 3.1))
    history.add(1, (1, 0, -3.1))
    assert history.at(0.5) == pytest.approx((0.5, 0, math.pi))
