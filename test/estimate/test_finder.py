"""Finding a robot on the whole map, and knowing when its pose no longer holds. Scans are made without physics."""

import math
from itertools import pairwise

import numpy as np
import pytest
from helpers import box_scene, scan_of

from sweeper_rl.core.geometry import between, compose
from sweeper_rl.core.scan import PlacedScan
from sweeper_rl.estimate.drift import Drift
from sweeper_rl.estimate.finder import Finder
from sweeper_rl.estimate.matching import match
from sweeper_rl.estimate.overlap import aligned, apart, overlap
from sweeper_rl.estimate.tracker import PoseTracker
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.worlds.inexact import shift_walls

FURNITURE = [(2.5, 0, 2.6, 2), (0, 2.8, 0.9, 3.5), (4.4, 0.8, 5, 1.4)]
HOME = box_scene(5, 3.5, FURNITURE)
WALLS, HERE, THERE = Walls(HOME), (1.5, 1.0, 0.4), (3.7, 2.4, 2.0)
NOISE, LOST_SHARE = 0.01, 0.3


def line(start, end, steps):
    return [tuple(pose) for pose in np.linspace(start, end, steps).tolist()]


def searched(mapped, path, true_scene=None):
    """What the finder says after each scan along the true path."""
    finder, answers = Finder(Walls(mapped)), []
    for step, pose in enumerate(path):
        finder.see(step / 10, PlacedScan(between(path[0], pose), scan_of(true_scene or mapped, pose, NOISE, step)))
        for _ in range(4):
            finder.think()
        answers.append(finder.found())
    return finder, answers


def tracked(path, odometry, scenes=None, mapped=HOME):
    """The doubts and the pose after each scan, for a robot that is told its start."""
    tracker, doubts, poses = PoseTracker(Walls(mapped)), [], []
    for step, (pose, by_wheels) in enumerate(zip(path, odometry, strict=True)):
        tracker.add_odometry(step / 10, by_wheels)
        if step == 0:
            tracker.add_pose(0, pose)
        tracker.add_scan(step / 10, scan_of(scenes[step] if scenes else mapped, pose, NOISE, step))
        tracker.check(LOST_SHARE, steps=1)
        doubts.append(tracker.doubts)
        poses.append(tracker.pose_at(step / 10))
    return doubts, poses


@pytest.mark.parametrize("seed", range(6))
def test_a_standing_robot_is_found_in_a_home_with_no_two_places_alike(seed):
    rng = np.random.default_rng(seed)
    while WALLS.distance(*(place := rng.uniform((0, 0), (5, 3.5)))[:, None]) < 0.2:
        pass
    pose = (*place, rng.uniform(-math.pi, math.pi))
    assert apart(searched(HOME, [pose] * 10)[1][-1], pose) < 0.02


def test_new_furniture_does_not_hide_the_place():
    today = box_scene(5, 3.5, [*FURNITURE, (0.3, 0.3, 0.8, 0.8)])
    assert apart(searched(HOME, line(HERE, (1.7, 2.2, 0.4), 30), today)[1][-1], (1.7, 2.2, 0.4)) < 0.02


def test_no_place_is_named_in_a_room_that_looks_the_same_turned_round():
    finder, answers = searched(box_scene(4, 3), line((1, 1, 0), (3, 1.5, 0), 40))
    assert finder.is_undecided and not any(answers)


def test_no_place_is_named_on_the_map_of_another_home():
    other = box_scene(4, 4.5, [(0, 2, 2.2, 2.1), (3.2, 3.5, 4, 4.5)])
    finder, answers = searched(other, line(HERE, (1.7, 2.6, 0.4), 40), HOME)
    assert finder.is_undecided and not any(answers)


def test_two_rooms_that_look_alike_are_told_apart_from_the_hall():
    walls = [(2.0, 0, 2.1, 2), (4.1, 0, 6, 2), (0, 2, 1.2, 2.1), (2.0, 2, 3.3, 2.1), (4.1, 2, 6, 2.1)]
    path = [(0.4, 0.5, 0.0)] * 10 + line((0.4, 0.5, 0), (1.6, 1.6, 0), 30) + line((1.6, 1.6, 0), (1.6, 2.6, 0), 30)
    answers = searched(box_scene(6, 3.1, walls), path)[1]
    assert not any(answers[:10]) and answers[-1]
    assert all(apart(answer, pose) < 0.03 for answer, pose in zip(answers, path, strict=True) if answer)


def test_a_search_starts_again_if_the_robot_is_carried_meanwhile():
    finder = searched(HOME, [HERE] * 10)[0]
    answers = []
    for step in range(10, 30):
        finder.see(step / 10, PlacedScan((0, 0, 0), scan_of(HOME, THERE, NOISE, step)))
        finder.think()
        answers.append(finder.found())
    assert answers[0] is None and apart(answers[-1], THERE) < 0.02


def test_a_scan_overlaps_the_one_before_unless_the_robot_was_carried():
    nearby = compose(HERE, (0.05, 0, 0.1))
    before, after = PlacedScan(HERE, scan_of(HOME, HERE, NOISE)), scan_of(HOME, nearby, NOISE, seed=1)
    assert aligned(before, PlacedScan(compose(HERE, (0.02, 0.02, 0.07)), after)) == pytest.approx(nearby, abs=0.01)
    assert overlap(before, PlacedScan(nearby, after)) > 0.9
    assert overlap(before, PlacedScan(HERE, scan_of(HOME, THERE))) < 0.35


@pytest.mark.parametrize(("by_lidar", "is_a_carry"), [((0.05, 0, 0), False), ((0, 0, 0), False), ((0, 0.08, 0), True)])
def test_wheels_may_slip_but_cannot_move_the_robot_sideways(by_lidar, is_a_carry):
    drift = Drift()
    for _ in range(10):
        drift.add((0.05, 0, 0), by_lidar)
    assert drift.is_a_carry == is_a_carry


def test_a_robot_that_is_put_down_elsewhere_doubts_its_pose_from_the_first_scan_on():
    doubts = tracked([HERE] * 3 + [THERE] * 15, [(0, 0, 0)] * 18)[0]
    assert doubts == [0, 0, 0, *range(1, 16)]


def test_a_robot_that_is_carried_level_doubts_its_pose_within_a_second():
    doubts = tracked([HERE] * 3 + line(HERE, (1.5, 1.5, 0.4), 10), [(0, 0, 0)] * 13)[0]
    assert not any(doubts[:4]) and doubts[-1]


def test_a_lidar_that_trails_the_wheels_shows_no_carry_when_the_robot_brakes():
    wheels = line((0, 0, 0), (0.8, 0, 0), 9) + [(0.8, 0, 0)] * 5  # 0.5 m/s, at five scans a second
    late = [compose(HERE, pose) for pose in [wheels[0]] * 2 + wheels[:-2]]
    doubts, poses = tracked(late, wheels)
    assert not any(doubts) and apart(poses[-1], late[-1]) < 0.01


def test_people_who_step_up_to_the_robot_are_no_carry():
    crowded = box_scene(5, 3.5, [*FURNITURE, (1.8, 0.8, 2.1, 1.2), (1.2, 1.35, 1.6, 1.65)])
    doubts, poses = tracked([HERE] * 10, [(0, 0, 0)] * 10, [HOME] * 3 + [crowded] * 7)
    assert not any(doubts) and apart(poses[-1], HERE) < 0.01


@pytest.mark.parametrize("twist", [-0.65, 0.4])
def test_a_collision_that_turns_the_body_while_the_wheels_spin_is_no_carry(twist):
    knocked = compose(HERE, (0, 0, twist))
    doubts, poses = tracked([HERE] * 3 + [knocked] * 3, [(0, 0, 0)] * 3 + [(0.08, 0, 0)] * 3)
    assert not any(doubts) and apart(poses[3], knocked) < 0.01


def test_the_pose_stops_swaying_with_walls_that_are_off_the_map():
    corners = [(0.4, 0.4, 0), (2.1, 0.4, 0), (2.1, 2.4, 0), (4.5, 2.4, 0), (2.1, 3.0, 0), (0.4, 2.3, 0), (0.4, 0.4, 0)]
    lap = [pose for leg in pairwise(corners) for pose in line(*leg, 25)]
    path, built = lap * 2, shift_walls(HOME, 0.03, seed=1)
    poses = tracked(path, path, [built] * len(path))[1]
    by_the_map_alone = [match(WALLS, pose, scan_of(built, pose, NOISE)).pose for pose in lap]
    sway, unlearnt = (np.subtract(each, lap)[:, :2].std(axis=0).sum() for each in (poses[len(lap) :], by_the_map_alone))
    assert sway < unlearnt / 2
