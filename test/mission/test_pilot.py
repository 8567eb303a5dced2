import numpy as np
import pytest
from helpers import QUIET, box_scene, config_with, started

from sweeper_rl.config.load import load_config
from sweeper_rl.drivers.catalogue import fitted, load_driver
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.env.episodes import home_site
from sweeper_rl.mission.pilot import Pilot
from sweeper_rl.task.task import Task

WALL = [(2.5, 0, 2.55, 1), (2.5, 1.6, 2.55, 2.5)]
TWO_ROOMS = box_scene(4, 2.5, WALL)


def run(env, driver):
    pilot = Pilot(env.task, driver)
    while not pilot.ending():
        env.drive(pilot.command(env.world.frames))
    return pilot


def always(env, action):
    layer = np.zeros((2, env.observations.shape[1]), np.float32), np.array(action, np.float32)
    return Network(env.config.policy, env.config.robot, "relu", [layer], None)


@pytest.mark.parametrize("name", ["planner", "pretrained", "guided"])
def test_it_cleans_two_rooms_in_pybullet(name):
    env = started("bullet", {}, TWO_ROOMS, (1, 1, 0), litter=[(3.9, 0.3), (0.1, 2.3)])
    pilot, job = run(env, load_driver(name)), env.jobs[0]
    assert pilot.ending() == "finished" and job["removed"] == 2
    assert job["steps"] < 1800 and job["contacts"] < 15
    assert pilot.assisted_steps / job["steps"] < 0.15 or name == "planner"


def test_the_shipped_network_keeps_its_arcs_on_a_slow_base_that_turns_fast():
    config, network = load_config(robot="turtlebot4"), load_driver("pretrained")
    assert fitted(config, "planner") == config and fitted(load_config(), network).robot == network.robot
    jobs = []
    for robot in (fitted(config, network).robot, config.robot):
        env = started("twin", {f"robot.{name}": x for name, x in robot}, box_scene(3, 3), (1, 1, 0))
        run(env, network)
        jobs.append(env.jobs[0])
    assert jobs[0]["finished"] and jobs[0]["steps"] < 0.7 * jobs[1]["steps"]


def test_looking_ahead_leaves_the_real_job_as_it_was():
    env = started(litter=[(2, 2)])
    before = {name: array.tobytes() for name, array in env.task.arrays().items()}
    assert Pilot(env.task, load_driver("guided")).command(env.world.frames).any()
    assert {name: array.tobytes() for name, array in env.task.arrays().items()} == before


@pytest.mark.parametrize("action", [(-1, 0), (-1, 1), (1, 0), (0.3, 1)], ids=["stands", "spins", "pushes", "circles"])
def test_recovery_frees_a_useless_network_and_owns_up(action):
    env = started(changes={"task.coverage_goal": 0.3}, scene=box_scene(2.5, 2.5), start=(1.2, 0.8, 0))
    pilot = run(env, always(env, action))
    assert pilot.ending() == "finished" and pilot.assisted_steps > 0


def test_it_retreats_from_a_gap_that_is_too_tight():
    slot = box_scene(3, 2.5, [(2, 0, 3, 1), (2, 1.35, 3, 2.5)])  # a centimetre wider than the body
    changes = QUIET | {"task.coverage_goal": 0.3, "policy.brake": False}
    env = started(changes=changes, scene=slot, start=(1.2, 1.175, 0))
    pilot, xs = Pilot(env.task, always(env, (1, 0))), []
    while not pilot.ending():
        env.drive(pilot.command(env.world.frames))
        xs.append(env.world.truth[0, -1, 0])
    assert max(xs) > 2.7 and xs[-1] < 2 and pilot.ending() == "finished"


def test_without_recovery_a_run_still_ends():
    env = started(changes={"recovery.enabled": False, "task.max_steps": 200})
    pilot = run(env, always(env, (-1, 1)))
    assert (pilot.ending(), pilot.assisted_steps, env.jobs["steps"][0]) == ("out of time", 0, 200)


@pytest.mark.parametrize("name", ["planner", "pretrained", "guided"])
def test_a_door_that_is_shut_ends_the_run_with_the_area_left(name):
    env = started(changes={}, scene=box_scene(4, 2.5, [(2.5, 0, 2.55, 2.5)]), start=(1, 1, 0))
    config = config_with({"task.max_steps": 6000})
    env.task = Task(config, [home_site(config, TWO_ROOMS, as_room=True)], 1)  # the map still shows it open
    env.task.reset(0, 0, env.world.frames[0, -1])
    pilot = run(env, load_driver(name))
    assert pilot.ending() == "nothing reachable left"
    assert 3.3 < pilot.area_left < 4  # the far room has 3.4


@pytest.mark.parametrize("delay", [0.0, 0.3])
def test_a_short_slow_lidar_and_a_late_base_still_clean_with_care(delay):
    changes = {"robot.lidar_range": 3.5, "robot.lidar_rate": 5, "robot.delay": delay}
    env = started("bullet", changes, box_scene(3, 2.5, [(1.5, 1, 1.8, 1.4)]), (1, 1, 0))
    assert run(env, load_driver("pretrained")).ending() == "finished" and env.jobs["contacts"][0] < 30


@pytest.mark.parametrize("world", ["twin", "bullet"])
@pytest.mark.parametrize("brake", [True, False])
def test_the_brake_stops_short_of_a_wall(world, brake):
    env = started(world, {"policy.brake": brake}, start=(2.5, 2, 0.3))
    for _ in range(15):
        env.step(np.array([[1.0, 0.0]]))
    assert (env.jobs["contacts"][0] == 0) == brake
    assert env.world.truth[0, -1, 0] > 4 - 0.17 - 0.03
