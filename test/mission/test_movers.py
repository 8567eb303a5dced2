"""People and pets, told from furniture by the lidar alone."""

import math

import numpy as np
import pytest
from helpers import Onlooker, box_scene

ROOM, HERE = box_scene(), (1.0, 2.0, 0.0)


def with_someone_at(x, y):
    return box_scene(blocks=[(x - 0.15, y - 0.15, x + 0.15, y + 0.15)])


def watch(*places, pose=HERE):
    """One place every 0.3 s."""
    robot = Onlooker(ROOM, pose)
    for place in places:
        robot.look_at(with_someone_at(*place))
    return robot


def movers(robot):
    return robot.coverage.surroundings.movers


def is_marked(robot):
    return not robot.coverage.map.obstacles.field.free.all()


def test_the_place_where_someone_turns_back_is_noted_once():
    robot, turns = Onlooker(ROOM, HERE), []
    for y in [*np.arange(1.1, 2.7, 0.15), *np.arange(2.45, 1.5, -0.15)]:
        robot.look_at(with_someone_at(2.2, y))
        turns += movers(robot).turns
    (turn,) = turns
    assert math.dist(turn.disc[:2], (2.2, 2.6)) < 0.15 and turn.heading[1] > 0.9


def test_someone_who_walks_is_followed_and_leaves_no_obstacle():
    robot = watch(*np.linspace((2.2, 1.1), (2.2, 2.6), 11))
    (mover,) = movers(robot).known
    assert math.dist(mover.disc[:2], (2.2, 2.6)) < 0.15
    assert mover.velocity == pytest.approx((0, 0.5), abs=0.15) and mover.heading[1] > 0.9
    assert not is_marked(robot)
    assert np.abs(movers(robot).footsteps[:, 0] - 2.2).max() < 0.15


@pytest.mark.parametrize("seed", range(5))
def test_furniture_is_no_mover_while_the_robot_drives_past_it(seed):
    rng = np.random.default_rng(seed)
    scene, robot = with_someone_at(rng.uniform(1.5, 2.5), rng.uniform(2.5, 3)), Onlooker(ROOM, HERE)
    for x in np.arange(1, 3, 0.12):
        robot.pose = x, 2.0, rng.uniform(-0.3, 0.3)
        robot.look_at(scene)
        assert not movers(robot).known
    assert is_marked(robot)


def test_someone_who_stays_becomes_an_obstacle_and_the_floor_counts_again_once_they_go():
    robot = watch(*np.linspace((2, 1.25), (2, 2), 6))
    whole = robot.coverage.floor.area
    robot.look_at(with_someone_at(2, 2), seconds=2.4)
    assert not is_marked(robot)
    robot.look_at(with_someone_at(2, 2), seconds=6)
    assert is_marked(robot) and robot.coverage.floor.area < whole
    robot.look_at(ROOM, seconds=3)
    assert not is_marked(robot) and not movers(robot).known
    assert robot.coverage.floor.area == pytest.approx(whole, abs=0.01)


def test_the_nearer_someone_is_ahead_the_slower_the_robot_may_drive():
    def limit(x, yaw=0.0):
        robot = watch(*np.linspace((x, 1.4), (x, 1.85), 4), pose=(1.0, 2.0, yaw))
        return movers(robot).speed_limit(robot.pose, robot.now)

    assert limit(2.5) > 0.5 > limit(1.65) > limit(1.45) > 0
    assert limit(1.45) < 0.15 and limit(1.45, yaw=np.pi) == math.inf


def test_someone_who_stands_right_before_the_robot_is_waiting_for_it():
    robot = watch(*np.linspace((2.1, 2), (1.35, 2), 6))
    robot.look_at(with_someone_at(1.35, 2), seconds=9)
    (mover,) = movers(robot).known
    assert mover.is_held and mover.standing_for == 0 and not is_marked(robot)
