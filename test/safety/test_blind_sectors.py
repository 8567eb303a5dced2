"""A robot that is always told to go, behind the gate, with an ideal lidar and the faults of real ones."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import box_scene, config_with

from sweeper_rl.core.geometry import advance
from sweeper_rl.core.scan import Mount, read_scan
from sweeper_rl.estimate.walls import Walls
from sweeper_rl.safety.blind_sectors import Lookout, View
from sweeper_rl.safety.gate import OPEN, TURNING_ONLY, Gate, Source

CONFIG = config_with()
ROOM, CORRIDOR, HALL = box_scene(4, 4), box_scene(14, 2), box_scene(14, 14)
SOFA = box_scene(4, 4, [(3.2, 1.2, 4, 2.8)])
UPRIGHT = Mount((0.0, 0.0, 0.0), False)
with_and_without_a_map = pytest.mark.parametrize("mapped", [False, True], ids=["no map", "map"])
nothing_written_as = pytest.mark.parametrize("nothing", [math.nan, 0.0, math.inf])


def cast(scene, pose, bearings):
    start, along = scene.walls[:, 0] - pose[:2], scene.walls[:, 1] - scene.walls[:, 0]
    x, y = np.cos(pose[2] + bearings)[:, None], np.sin(pose[2] + bearings)[:, None]
    with np.errstate(all="ignore"):
        across = x * along[:, 1] - y * along[:, 0]
        distance = (start[:, 0] * along[:, 1] - start[:, 1] * along[:, 0]) / across
        share = (start[:, 0] * y - start[:, 1] * x) / across
    return np.where((distance > 0) & (share >= 0) & (share <= 1), distance, np.inf).min(axis=1)


class Robot:
    def __init__(self, scene, pose, mapped, nothing=math.nan, beams=360, mount=UPRIGHT):
        self.scene, self.pose, self.nothing, self.mount = scene, pose, nothing, mount
        self.covered, self.dark, self.lost_share = [], None, 0.0  # sectors in degrees; the scene with dark things in
        self.angles = np.arange(beams) * math.tau / beams - math.pi
        self.gate, self.lookout, self.now = Gate(CONFIG, 0.4, True), Lookout(CONFIG.robot), 0.0
        self.walls, self.random = Walls(scene) if mapped else None, np.random.default_rng(0)

    def scan(self):
        bearings = self.mount.pose[2] + self.angles * (-1 if self.mount.flipped else 1)
        ranges, degrees = cast(self.scene, self.pose, bearings), (np.degrees(bearings) + 180) % 360 - 180
        missing = (ranges > CONFIG.robot.lidar_range) | (self.random.random(len(ranges)) < self.lost_share)
        for start, end in self.covered:
            missing |= (start - 0.1 <= degrees) & (degrees <= end + 0.1)
        if self.dark:
            missing |= cast(self.dark, self.pose, bearings) < ranges - 0.01
        angles = {"angle_min": self.angles[0], "angle_increment": self.angles[1] - self.angles[0]}
        return SimpleNamespace(ranges=np.where(missing, self.nothing, ranges), range_min=0, range_max=99, **angles)

    def drive(self, speed, turn, steps, source="policy"):
        """Returns the distance travelled. Every wall counts as mapped, so the gate never slows for one."""
        travelled = 0.0
        for _ in range(steps):
            self.now += 0.1
            points = self.mount.to_base(read_scan(scan := self.scan()))
            view = View.of(scan, self.mount, points, CONFIG.robot)
            self.gate.blind_sector = self.lookout.look(view, self.pose, self.walls, self.pose)
            self.gate.see(points, points[:0], self.now)
            self.gate.ask(Source(source), (speed, turn), self.now)
            sent = self.gate.output(self.now) or (0.0, 0.0)
            self.pose = advance(self.pose, sent[0] / 10, sent[1] / 10)
            travelled += sent[0] / 10
        return travelled


@with_and_without_a_map
@pytest.mark.parametrize("scene", [ROOM, CORRIDOR, HALL], ids=["room", "corridor", "hall"])
def test_a_front_that_is_always_nan_never_drives(scene, mapped):
    robot = Robot(scene, (1, 1, 0), mapped)
    robot.covered = [(-45, 45)]
    assert robot.drive(0.5, 0, 3) == 0 and "blind" in robot.gate.state
    assert robot.drive(0.5, 1, 65) == 0 and robot.gate.state not in (*OPEN, TURNING_ONLY)
    heading = robot.pose[2]
    assert robot.drive(0.5, 1, 2, "teleop") == 0 and robot.pose[2] == pytest.approx(heading + 0.2)


@nothing_written_as
@pytest.mark.parametrize("mount", [UPRIGHT, Mount((0.0, 0.0, math.pi / 2), True)], ids=["upright", "turned over"])
def test_the_sector_is_named_in_the_robots_frame_and_uncovering_it_is_enough(mount, nothing):
    robot = Robot(ROOM, (2, 2, 0), False, nothing, mount=mount)
    robot.covered = [(-10, 60)]
    assert robot.drive(0.5, 0, 1, "teleop") == 0 and "from -10 to 60 degrees" in robot.gate.state
    robot.covered = [(60, 180)]
    assert robot.drive(0.5, 0, 2, "teleop") == pytest.approx(0.1)


def test_a_lidar_whose_angles_leave_the_front_out_is_blind_even_in_a_hall():
    robot = Robot(HALL, (1, 1, 0), True, math.inf, mount=Mount((0.0, 0.0, math.pi), False))
    robot.angles = robot.angles[45:-45]
    assert robot.drive(0.5, 0, 2) == 0 and robot.gate.state.startswith("stopped: the lidar is blind")


@with_and_without_a_map
@nothing_written_as
def test_a_hall_longer_than_the_lidars_range_is_open(nothing, mapped):
    robot = Robot(CORRIDOR, (1, 1, 0), mapped, nothing)
    assert robot.drive(0.5, 0, 60) == pytest.approx(3)
    robot = Robot(HALL, (1, 1, math.pi), mapped, nothing)
    robot.drive(0, -1, 24)
    assert robot.drive(0.5, 0, 20) == pytest.approx(1)


@with_and_without_a_map
@pytest.mark.parametrize("beams", [90, 360, 1100])
def test_lost_beams_and_the_shadows_of_posts_stop_nothing(beams, mapped):
    robot = Robot(ROOM, (2, 1, 0), mapped, beams=beams)
    robot.lost_share, robot.covered = 0.2, [(-48, -42), (-3, 3), (42, 48)]
    assert robot.drive(0.5, 0.5, 40) == pytest.approx(2, abs=0.05)


@with_and_without_a_map
@nothing_written_as
@pytest.mark.parametrize("half_width", [15, 45, 90])
def test_going_blind_in_mid_drive_stops_it_whichever_way_it_then_turns(half_width, nothing, mapped):
    robot = Robot(ROOM, (1, 2, 0), mapped, nothing)
    robot.drive(0.5, 0, 5)
    robot.covered = [(-half_width, half_width)]
    assert robot.drive(0.5, 0, 3) + robot.drive(0.5, 1, 20) == 0


@with_and_without_a_map
def test_going_blind_with_nothing_in_range_stops_it_before_the_wall(mapped):
    robot = Robot(HALL, (12, 12, 0), mapped, math.inf)
    robot.drive(0, 1, 1)
    robot.pose = (8, 12, 0)
    robot.drive(0, -1, 7)
    robot.covered = [(-45, 45)]
    robot.drive(0.5, 0, 200)
    assert robot.pose[0] < 13


@with_and_without_a_map
def test_a_black_sofa_is_not_hit_and_the_robot_can_turn_and_leave(mapped):
    robot = Robot(ROOM, (0.5, 2, 0.8), mapped)
    robot.dark = SOFA
    robot.drive(0, -1, 8)
    assert robot.drive(0.5, 0, 60) > 0.3 and robot.pose[0] < 3.2 - 0.17
    assert robot.gate.state == TURNING_ONLY
    robot.drive(0, 1, 16)
    assert robot.drive(0.5, 0, 10) == pytest.approx(0.5)


def test_someone_who_walks_out_of_a_long_hall_bars_it_only_until_the_robot_turns():
    robot = Robot(box_scene(14, 2, [(2, 0.7, 2.3, 1.3)]), (1, 1, 0), False)
    robot.drive(0, 0, 1)
    robot.scene = CORRIDOR
    assert robot.drive(0.5, 0, 2) == 0 and robot.gate.state == TURNING_ONLY
    robot.drive(0, 1, 6)
    robot.drive(0, -1, 6)
    assert robot.drive(0.5, 0, 10) == pytest.approx(0.5)
