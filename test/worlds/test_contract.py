"""What holds in every world."""

import math

import numpy as np
import pytest
from helpers import QUIET, box_scene, drive, started

from sweeper_rl.worlds.protocol import Episode

pytestmark = pytest.mark.parametrize("world", ["twin", "bullet"])


def pose(env):
    return env.world.truth[0, -1, :3].copy()


@pytest.mark.parametrize("command", [(0, 0), (math.nan, 1)])
def test_nothing_moves_without_a_usable_command(world, command):
    env = started(world)
    drive(env, *command, 10)
    assert pose(env) == pytest.approx((1, 2, 0), abs=1e-3)


def test_it_drives_straight_at_its_top_speed(world):
    env = started(world, start=(0.4, 2, 0))
    drive(env, 9, 0, 3)
    before = pose(env)
    drive(env, 9, 0, 17)
    assert pose(env) - before == pytest.approx((2.55, 0, 0), abs=0.01)


def test_a_circle_closes(world):
    env, turn = started(world, start=(2, 1, 0)), math.tau / 6.3
    drive(env, 0.4, turn, 3)
    before = pose(env)
    drive(env, 0.4, turn, 21)
    assert pose(env) - before == pytest.approx((0, 0, math.tau), abs=0.03)


def test_a_wall_stops_the_body_and_presses_the_bumper(world):
    env = started(world, start=(3, 2, 0))
    drive(env, 0.5, 0, 15)
    assert pose(env)[0] == pytest.approx(4 - 0.17, abs=0.01)
    assert env.world.frames["bumper"].all()


def test_the_lidar_sees_a_block_on_the_left(world):
    ranges = started(world, scene=box_scene(blocks=[(0.8, 2.5, 1.2, 2.7)])).world.frames["ranges"][0, -1]
    assert (ranges.argmin(), ranges.min()) == (8, pytest.approx(0.5, abs=0.005))


def test_litter_is_seen_only_near_and_in_line_of_sight(world):
    env = started(world, scene=box_scene(blocks=[(0.5, 2.5, 1.5, 2.8)]), litter=[(2, 1.5), (1, 3.2), (3.5, 2)])
    frame = env.world.frames[0, -1]
    assert frame["seen_at"][: frame["seen"]] == pytest.approx(np.array([[1, -0.5]]))


def test_the_roller_takes_only_what_passes_under_it(world):
    env = started(world, QUIET | {"robot.pickup_probability": 1}, litter=[(2, 2.14), (2, 1.84)])
    drive(env, 0.5, 0, 12)
    assert env.jobs["removed"][0] == 1
    assert env.world.bodies["litter"][0, 0].tolist() == [2, 1.84]


def test_odometry_drifts_and_the_battery_drains(world):
    env = started(world, {"noise.battery": 0, "noise.odometry": 0, "noise.gyro_bias": 0, "noise.gyro": 0}, seed=3)
    charge = env.world.frames["battery"][0, -1]
    drive(env, 0.5, 0, 12)
    frame = env.world.frames[0, -1]
    assert abs(frame["turn"]) < 0.005 < abs(frame["gyro"]) < 0.14
    assert frame["battery"] < charge


def test_an_episode_does_not_depend_on_the_one_before(world):
    fresh, used = started(world, {}, seed=5), started(world, {}, start=(3, 3, 1))
    drive(used, 0.5, 0.2, 20)
    used.start(0, Episode(0, (1.0, 2.0, 0.0), np.zeros((0, 2)), 5))
    for env in (fresh, used):
        drive(env, 0.4, 0.5, 10)
    assert pose(fresh).tolist() == pose(used).tolist()
    assert fresh.observations.tolist() == used.observations.tolist()
