"""Whole jobs, with recovery."""

import numpy as np
import pytest
from helpers import QUIET, Onlooker, box_scene, config_with, frame_at, rectangle, run_job, scan_of, zones_of

from sweeper_rl.config.load import load_config
from sweeper_rl.core.sectors import fill_sectors
from sweeper_rl.drivers.catalogue import PRETRAINED, fitted, load_driver
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.drivers.simple import NetworkDriver
from sweeper_rl.task.observation import observation_size

WALL = [(2.5, 0, 2.55, 1), (2.5, 1.6, 2.55, 2.5)]
TWO_ROOMS = box_scene(4, 2.5, WALL)


def always(action):
    config = config_with()
    layer = np.zeros((2, observation_size(config.policy)), np.float32), np.array(action, np.float32)
    return NetworkDriver(Network(config.policy, config.robot, "relu", [layer], None))


@pytest.mark.parametrize("name", ["planner", "pretrained", "guided"])
def test_it_cleans_two_rooms_in_pybullet(name):
    run, _ = run_job(load_driver(name), "bullet", {}, TWO_ROOMS, (1, 1, 0), litter=[(3.9, 0.3), (0.1, 2.3)])
    job = run.env.jobs[0]
    assert run.ending == "finished" and job["removed"] == 2
    assert job["steps"] < 1800 and job["contacts"] < 15
    assert run.pilot.assisted_steps / job["steps"] < 0.15 or name == "planner"


def test_a_network_for_one_base_keeps_its_arcs_on_a_slow_base_that_turns_fast():
    config, driver = load_config(robot="turtlebot4"), load_driver(str(PRETRAINED))
    assert fitted(config, None) == config and fitted(load_config(), driver.network).robot == driver.network.robot
    assert fitted(config, load_driver("pretrained").network).robot == config.robot
    coarse = {"policy.observation": "map"}
    gentle, sharp = (
        run_job(driver, "twin", coarse | {f"robot.{name}": x for name, x in robot}, box_scene(3, 3), (1, 1, 0))[0]
        for robot in (fitted(config, driver.network).robot, config.robot)
    )
    assert gentle.ending == "finished" and gentle.job.steps < 0.7 * sharp.job.steps


@pytest.mark.parametrize("action", [(-1, 0), (-1, 1), (1, 0), (0.3, 1)], ids=["stands", "spins", "pushes", "circles"])
def test_recovery_frees_a_useless_network_and_owns_up(action):
    run, _ = run_job(always(action), "twin", {"task.coverage_goal": 0.3}, box_scene(2.5, 2.5), (1.2, 0.8, 0))
    assert run.ending == "finished" and run.pilot.assisted_steps > 0


def test_it_backs_out_of_a_gap_that_is_too_tight():
    slot = box_scene(3, 2.5, [(2, 0, 3, 1), (2, 1.35, 3, 2.5)])  # a centimetre wider than the body
    changes = QUIET | {"task.coverage_goal": 0.3, "policy.brake": False}
    run, path = run_job(always((1, 0)), "twin", changes, slot, (1.2, 1.175, 0))
    assert path[:, 0].max() > 2.7 and path[-1, 0] < 2 and run.ending == "finished"


def test_a_robot_that_has_closed_every_exit_leaves_the_way_it_came():
    def trap_in_the_far_room(run):
        if run.frames["x"][0, -1] > 3.2 and not trapped:
            nodes = run.coverage.floor.nodes.reshape(-1, 2)
            run.coverage.map.close_way(np.flatnonzero(np.abs(nodes[:, 0] - 2.52) < 0.1))
            run.coverage.task.grids.work[0, nodes[:, 0] > 2.4] = -1
            trapped.append(run.coverage.tally.share)

    trapped = []
    run, path = run_job(always((1, 0)), "twin", QUIET, TWO_ROOMS, (1, 1.3, 0), each=trap_in_the_far_room)
    assert trapped[0] < 0.15 and run.coverage.tally.share > 0.6
    assert path[np.argmax(path[:, 0] > 3.2) :, 0].min() < 1


def test_a_bump_on_a_wall_puts_that_wall_on_the_bodys_rim():
    pose = 3.815, 2.0, 0.0
    coverage, frames = Onlooker(box_scene(), pose).coverage, frame_at(pose, 0.1, bumper=True, speed=0.1)
    fill_sectors(frames[0, 0], scan_of(box_scene(), (3.825, 2.0, 0.0)), 0.17)
    assert coverage.map.clearance_at(*pose[:2]) > 0.175
    coverage.update(frames, None)
    assert coverage.map.clearance_at(*pose[:2]) == pytest.approx(0.17, abs=0.007)
    assert coverage.map.obstacles.field.free.all()


def test_without_recovery_a_run_still_ends():
    run, _ = run_job(always((-1, 1)), "twin", {"recovery.enabled": False, "task.max_steps": 200})
    assert (run.ending, run.pilot.assisted_steps, run.env.jobs["steps"][0]) == ("out of time", 0, 200)


@pytest.mark.parametrize("name", ["planner", "pretrained", "guided"])
def test_a_door_that_is_shut_ends_the_run_with_the_area_left(name):
    shut = box_scene(4, 2.5, [(2.5, 0, 2.55, 2.5)])
    run, _ = run_job(load_driver(name), "twin", {"task.max_steps": 6000}, TWO_ROOMS, (1, 1, 0), true_scene=shut)
    assert run.ending == "nothing reachable left"
    assert 3.3 < run.coverage.tally.area_left < 4  # the far room has 3.4


@pytest.mark.parametrize("name", ["planner", "guided"])
def test_a_zone_is_neither_entered_nor_counted(name):
    def set_zone(run):
        if not run.coverage.map.zones_revision:
            run.coverage.map.set_zones(zones_of(rug=rectangle(2, 0, 3, 2.5)))

    run, path = run_job(load_driver(name), "twin", QUIET, box_scene(3, 2.5), (0.5, 0.5, 1.5), each=set_zone)
    assert run.ending == "finished" and 1.7 < path[:, 0].max() < 2 - 0.16
    assert run.coverage.floor.area == pytest.approx(4.6, abs=0.15)


@pytest.mark.parametrize("delay", [0.0, 0.3])
def test_a_short_slow_lidar_and_a_late_base_still_clean_with_care(delay):
    changes = {"robot.lidar_range": 3.5, "robot.lidar_rate": 5, "robot.delay": delay}
    scene = box_scene(3, 2.5, [(1.5, 1, 1.8, 1.4)])
    run, path = run_job(load_driver("pretrained"), "bullet", changes, scene, (1, 1, 0))
    bumps = np.count_nonzero(np.diff(path[:, 3]) > 0)
    assert run.ending == "finished" and bumps < 6 and path[:, 3].mean() < 0.06  # a late base takes 1.5 s to get off
