"""What a network meets in a training scene that has a scenario."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import QUIET, TINY, box_scene, config_with, drive, rectangle

from sweeper_rl.config.load import load_config
from sweeper_rl.env.episodes import home_site
from sweeper_rl.env.lived_in import LivedInEnv, LivedInSite
from sweeper_rl.env.training import training_env
from sweeper_rl.maps.floor import CELL, survey
from sweeper_rl.maps.polygons import with_walls
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario

CONFIG = config_with(QUIET)
SITE = home_site(CONFIG, box_scene(), as_room=True)
AHEAD = rectangle(1.8, 1.5, 2.2, 2.5)


def started(site, start=(1.0, 2.0, 0.0)):
    env = LivedInEnv(CONFIG, [site], 1)
    env.start(0, Episode(0, start, np.zeros((0, 2)), 0))
    return env


@pytest.mark.parametrize("entries", [{"obstacles": {"box": {"polygon": AHEAD, "low": True}}}, {"drops": {"x": AHEAD}}])
def test_what_the_lidar_misses_shows_once_it_is_felt_and_the_robot_backs_off(entries):
    env = started(LivedInSite(Scenario(**entries), SITE, SITE))
    frames = env.world.frames[0]
    while not (frames["bumper"] | frames["cliff"]).any():
        assert frames["ranges"][-1, 0] > 1
        env.step(np.array([[1.0, 0.0]]))
    felt_at = frames["x"][-1]
    assert frames["ranges"][-1, 0] == pytest.approx(1.8 - felt_at, abs=0.005)

    places = []
    for _ in range(20):
        env.step(np.array([[1.0, 0.0]]))
        places.append(frames["x"][-1])
    assert min(places) < 1.8 - CONFIG.robot.radius - 0.02
    assert not (frames["bumper"] | frames["cliff"]).any(), "the brake now keeps it off"

    env.start(0, Episode(0, (1.0, 2.0, 0.0), np.zeros((0, 2)), 0))
    drive(env, 0.1, 0, 1)
    assert frames["ranges"][-1, 0] > 1, "a new job knows nothing of it"


def test_the_floor_behind_a_door_is_work_only_once_it_opens():
    door = rectangle(2, -1, 2.05, 5)
    shut = replace(SITE, floor=survey(with_walls(SITE.scene, [door]), CONFIG.robot, (1, 2)))
    env = started(LivedInSite(Scenario(obstacles={"door": {"polygon": door, "until": 1.5}}), shut, SITE))
    drive(env, 0.3, 0, 4)
    swept = int(env.jobs["swept"][0])
    assert swept * CELL**2 > 0.08
    assert env.task.grids.left[0].sum() == shut.floor.cells.sum() - swept
    drive(env, 0.3, 0, 1)
    assert env.task.grids.left[0].sum() == env.jobs["floor"][0] - env.jobs["swept"][0] > shut.floor.cells.sum()
    assert env.task.grids.work[0].sum() == env.task.grids.left[0].sum()


def test_a_mover_that_the_robot_holds_up_turns_back():
    env = started(LivedInSite(Scenario(movers={"dog": {"path": [[2, 2], [0.5, 2]], "pause": 9}}), SITE, SITE))
    drive(env, 0, 0, 6)
    assert env.world.situations["places"][0, -1, 0, 0] < 1.45
    drive(env, 0, 0, 10)
    assert env.world.situations["places"][0, -1, 0, 0] == 2


def test_a_fall_ends_the_job():
    env = started(LivedInSite(Scenario(drops={"stairs": AHEAD}), SITE, SITE), start=(1.7, 2.0, np.pi))
    drive(env, -0.1, 0, 5)
    assert env.jobs["timed_out"][0]


def test_the_share_of_scenes_gets_scenarios_and_no_job_starts_in_contact():
    env = training_env(config_with(TINY, {"train.scenes": 4, "train.lived_in_share": 0.5, "train.robots": 200}))
    assert env.world.props.headers["movers"].tolist() == [0, 2, 0, 2]
    env.reset(np.arange(200))
    env.drive(np.zeros((200, 2)))
    assert not env.world.frames["bumper"].any()
    assert not env.world.frames["cliff"].any()


@pytest.mark.parametrize("preset", ["classic", "dense", "sparse"])
def test_the_classic_presets_keep_their_scenes(preset):
    assert load_config(preset).train.lived_in_share == 0 < load_config().train.lived_in_share
