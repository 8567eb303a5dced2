"""Our mapper, and the pose on a map that any mapper is making."""

import math
from itertools import pairwise

import numpy as np
import pytest
from helpers import box_scene, scan_of
from slam_stand_in import map_of

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.geometry import between, compose
from sweeper_rl.estimate.live_tracker import LiveTracker
from sweeper_rl.estimate.mapper import Mapper
from sweeper_rl.estimate.partial_walls import PartialWalls
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.maps.live_map import FREE, OCCUPIED, UNKNOWN, LiveMap

THIN_WALL, SOFA, LEG = (4, 0, 4.05, 2.6), (0, 3.1, 1.8, 4), (6, 2, 6.05, 2.05)
HOME = box_scene(8, 4, [THIN_WALL, SOFA, LEG])
TOUR = (1, 1), (3.2, 1), (3.2, 3.3), (4.9, 3.3), (4.9, 0.8), (7.2, 0.8), (7.2, 3.3)
STILL = 0.0, 0.0, 0.0


def poses_along(corners):
    yaw = 0.0
    for start, end in pairwise(corners):
        before, yaw = yaw, math.atan2(end[1] - start[1], end[0] - start[0])
        yield from ((*start, turning) for turning in np.linspace(before, yaw, 6).tolist())
        yield from ((x, y, yaw) for x, y in np.linspace(start, end, round(math.dist(start, end) / 0.15)).tolist())


class Drive:
    """The wheels are as unequal as the reference robot's may be."""

    def __init__(self, noise=0.01):
        self.pose, self.odometry, self.now, self.noise = (*TOUR[0], 0.0), STILL, 0.0, noise
        self.mapper = Mapper(Robot(), self.pose, STILL)

    def to(self, pose, scene=HOME, is_carried=False):
        ahead, aside, turned = STILL if is_carried else between(self.pose, pose)
        self.odometry = compose(self.odometry, (1.03 * ahead, aside, turned + 0.25 * ahead))
        self.pose, self.now = pose, self.now + 0.3
        return self.mapper.update(self.now, self.odometry, scan_of(scene, pose, self.noise, round(10 * self.now)))

    def pixel(self, x, y):
        live = self.mapper.live_map()
        return live.pixels[live.grid.holding(np.array([x, y]))]


@pytest.mark.parametrize(("noise", "error"), [(0.01, 0.02), (0.03, 0.05)])
def test_a_tour_gives_the_pose_and_the_walls_though_odometry_curls_up(noise, error):
    drive = Drive(noise)
    assert max(math.dist(drive.to(pose)[:2], pose[:2]) for pose in poses_along(TOUR)) < error
    assert abs(drive.odometry[2] - drive.pose[2]) > 2
    built = drive.mapper.live_map().without_islands(*TOUR[0])
    walls = built.grid.centres(*np.nonzero(built.occupied))
    assert (np.abs(Walls(HOME).distance(*walls.T)) < 0.07).mean() > 0.95
    assert built.free.sum() * built.resolution**2 == pytest.approx(HOME.free.sum() * 0.05**2, rel=2 * noise)
    assert np.hypot(*(walls - (6.025, 2.025)).T).min() < 0.05


def test_what_is_hidden_or_out_of_range_is_unknown_and_open_space_ahead_is_free():
    drive = Drive()
    drive.to(drive.pose)
    assert (drive.pixel(3.9, 1), drive.pixel(3.5, 3.9)) == (0, -1) and drive.mapper.live_map().bounds[2] < 5
    field = Mapper(Robot(), STILL, STILL)
    field.update(0.0, STILL, np.zeros((0, 2)))
    left, _, right, _ = field.live_map().bounds
    assert 3 < right < 4 and left > -0.1  # behind the robot, the lidar may be blind


def test_a_door_that_opens_leaves_the_map():
    drive, shut = Drive(), box_scene(8, 4, [(4, 0, 4.05, 4), SOFA])
    for pose in poses_along(TOUR[:3]):
        drive.to(pose, shut)
    built = drive.mapper.live_map()
    assert built.bounds[2] < 4.2
    for _ in range(200):
        assert drive.to(drive.pose, box_scene(6, 4, [THIN_WALL, SOFA]))
    assert all(drive.pixel(x, 3.3) == 0 for x in np.arange(3.9, 5, 0.02))


def test_a_carried_robot_is_lost_and_spoils_nothing_until_it_is_put_back():
    drive = Drive()
    for pose in poses_along(TOUR[:3]):
        drive.to(pose)
    before, left_at = drive.mapper.live_map(), drive.pose
    assert not any(drive.to((1.0, 2.2, 2.5), is_carried=True) for _ in range(5)) and drive.mapper.is_lost
    assert drive.mapper.live_map().is_same_as(before)
    put_back = compose(left_at, (0.05, -0.04, 0.3))
    assert drive.to(put_back, is_carried=True) == pytest.approx(put_back, abs=0.02)


def test_unknown_space_is_no_wall_and_a_new_room_is_no_reason_to_be_lost():
    walls = PartialWalls(map_of([((2, 3, 0), scan_of(HOME, (2, 3, 0)))]))
    assert (walls.distance(np.array([7.0, 30.0]), np.array([1.0, 1.0])) > 0.2).all()
    inside = (5.5, 1.0, 0.0)
    assert not walls.contradict(inside, scan_of(HOME, inside), 0.3)
    assert walls.contradict((3.5, 0.5, 0.0), scan_of(HOME, (2, 2, 1)), 0.3)


@pytest.mark.parametrize("pixel", [0.025, 0.05])
@pytest.mark.parametrize(("width", "is_contradicted"), [(0.05, False), (1.0, True)], ids=["chair leg", "wall"])
def test_on_a_first_map_only_what_was_seen_stops_a_beam(pixel, width, is_contradicted):
    """Karto trusts a pixel once three beams have met it, so one scan shows only what is right by the robot."""
    side = round(2 / pixel)
    live = LiveMap(np.full((side, side), UNKNOWN, np.int8), pixel, (1.0, 0.5))
    pose = (2.0, 1.5, 0.0)
    live.pixels[live.grid.around(*pose[:2], 0.15)] = FREE
    across = np.linspace(-width / 2, width / 2, 100)
    live.pixels[live.grid.holding(np.column_stack([np.full(100, 2.23), 1.5 + across]))] = OCCUPIED
    with_a_leg = box_scene(8, 4, [(2.2, 1.475, 2.25, 1.525)])
    assert PartialWalls(live).contradict(pose, scan_of(with_a_leg, pose), 0.3) == is_contradicted


def test_after_a_loop_closure_the_pose_waits_for_the_corrected_map():
    pose, jump = (2.0, 1.5, 0.3), (0.3, -0.2, 0.08)
    scan, tracker = scan_of(HOME, pose), LiveTracker()
    tracker.use_live_map(map_of([(pose, scan)]))
    for stamp, mappers in enumerate([pose, compose(jump, pose)]):
        tracker.add_odometry(stamp, STILL)
        tracker.add_pose(stamp, mappers)
        tracker.add_scan(stamp, scan)
        assert tracker.pose_at(stamp) == pytest.approx(pose, abs=0.05)
    tracker.use_live_map(map_of([(compose(jump, pose), scan)]))
    assert tracker.pose_at(1) == pytest.approx(compose(jump, pose), abs=0.05)
