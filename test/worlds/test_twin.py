"""The twin against PyBullet. None of its constants was fitted to these manoeuvres."""

import numpy as np
import pytest
from helpers import QUIET, box_scene, config_with, drive, started

from sweeper_rl.config.schema import Robot
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import Stream, draw_episode, generator, home_site, room_site
from sweeper_rl.files import share
from sweeper_rl.worlds.homes import random_home
from sweeper_rl.worlds.physics import Physics

OTHER_ROBOT = {"robot.delay": 0.23, "robot.lag": 0.15, "robot.track": 0.2, "robot.wheel_radius": 0.05, "robot.mass": 5}


@pytest.mark.parametrize("robot", [{}, OTHER_ROBOT])
@pytest.mark.parametrize("seed", range(4))
def test_random_manoeuvres_end_in_the_same_place(seed, robot):
    changes = {"noise.dynamics": 0} | robot
    envs = [started(world, changes, box_scene(8, 8), (4, 4, 1), seed=seed) for world in ("twin", "bullet")]
    rng = np.random.default_rng(seed)
    for _ in range(10):
        command = rng.choice([0, 0.2, 0.5]), rng.uniform(-1, 1)
        for env in envs:
            drive(env, *command, 2)
        assert envs[0].world.truth[0, -1] == pytest.approx(envs[1].world.truth[0, -1], abs=0.02)


def test_the_twin_takes_over_from_a_frame_in_mid_drive():
    changes = QUIET | {"noise.wheel_gain": 0.03}
    real, copy = started("bullet", changes, box_scene(8, 8), (4, 4, 1)), started(scene=box_scene(8, 8))
    drive(real, 0.4, 0.3, 5)
    frame = real.world.frames[0, -1]
    veer = (frame["gyro"] - frame["turn"]) / frame["speed"]
    assert abs(veer) > 0.05
    copy.world.assume(0, frame, veer, np.zeros((0, 2)))
    for env in (real, copy):
        drive(env, 0.5, -0.5, 5)
    assert copy.world.truth[0, -1] == pytest.approx(real.world.truth[0, -1], abs=0.02)


@pytest.mark.parametrize("home", [False, True])
def test_wall_points_and_a_whole_scan_give_the_same_observation(home):
    config, rng = config_with(QUIET), np.random.default_rng(1)
    sites = [home_site(config, random_home(rng)) if home else room_site(config, rng)]
    envs, errors = [SimEnv(config, sites, world, 1) for world in ("twin", "bullet")], []
    for _ in range(15):
        episode = draw_episode(config, sites, rng)
        for env in envs:
            env.start(0, episode)
        errors.append(np.abs(envs[0].observations - envs[1].observations)[0])
    assert np.mean(errors) < 0.005
    assert np.mean(np.array(errors) > 0.1) < 0.01  # a corner on the line between two sectors


def test_the_twins_lidar_noise_matches_the_adapters():
    nearest = {}
    for world in ("twin", "bullet"):
        env, readings = started(world, {}, start=(0.2, 2, 1.3)), []
        for _ in range(150):
            drive(env, 0, 0, 1)
            readings.append(env.world.frames["ranges"][0, -1].min())
        nearest[world] = np.mean(readings), np.std(readings)
    assert nearest["twin"] == pytest.approx(nearest["bullet"], abs=0.002)


def test_a_robot_in_a_batch_equals_the_same_episode_alone():
    config, rng = config_with(), np.random.default_rng(0)
    sites = [room_site(config, rng) for _ in range(3)]
    episodes = [draw_episode(config, sites, rng) for _ in range(9)]
    batch, alone = SimEnv(config, sites, "twin", 9), SimEnv(config, sites, "twin", 1)
    for slot, episode in enumerate(episodes):
        batch.start(slot, episode)
    alone.start(0, episodes[6])
    batch.active[2] = False
    for actions in rng.uniform(-1, 1, (60, 9, 2)):
        assert batch.step(actions).terms[6].tolist() == alone.step(actions[6:7]).terms[0].tolist()
    assert batch.observations[6].tolist() == alone.observations[0].tolist()
    assert batch.jobs["steps"][2] == 0


def test_rooms_follow_the_suite_and_litter_lies_on_reachable_floor():
    config = config_with()
    for index in range(10):
        rng = generator(Stream.EVALUATION, 0, index)
        site = room_site(config, rng)
        litter = draw_episode(config, [site], rng).litter
        assert 10 <= len(litter) <= 30 and 12 <= len(site.scene.walls) <= 24
        assert (np.abs(np.ptp(site.scene.walls, axis=(0, 1)) - 4.25) <= 0.75).all()
        column, row = ((litter - site.floor.origin) / 0.0125).astype(np.uint64).T
        assert (site.floor.bits[row // 8, column // 8] >> (row % 8 * 8 + column % 8) & np.uint64(1)).all()


def test_training_never_draws_an_evaluation_stream():
    draws = [generator(stream, seed, k).integers(2**62) for stream in Stream for seed in range(5) for k in range(5)]
    assert len(set(draws)) == len(draws)


def test_the_urdf_is_the_reference_robot():
    physics = Physics(Robot())
    client = physics.client
    physics.build(box_scene(), (2, 2, 0))
    shipped = client.loadURDF(str(share("urdf", "sweeper.urdf")))
    for body in (physics.body, shipped):
        assert sum(client.getDynamicsInfo(body, k)[0] for k in range(-1, client.getNumJoints(body))) == pytest.approx(
            3.5
        )
        assert client.getCollisionShapeData(body, 0)[0][3][0] == pytest.approx(0.035)
    assert client.getDynamicsInfo(physics.body, -1)[2] == pytest.approx((0.022, 0.022, 0.04))
