"""Jobs in PyBullet whose robot is not told where it is, or is carried."""

import math
from contextlib import closing

import numpy as np
from helpers import box_scene, config_with, rectangle

from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.estimate.overlap import apart
from sweeper_rl.evaluate.simulated_job import SimulatedJob
from sweeper_rl.mission import scout
from sweeper_rl.mission.status import State
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario

HOME = box_scene(3.5, 2.5, [(1.8, 0, 1.9, 1.3), (0, 2.0, 0.7, 2.5)])
TWIN_ROOMS = box_scene(6, 3.1, [(2.0, 0, 2.1, 2), (4.1, 0, 6, 2.1), (0, 2, 1.2, 2.1), (2.0, 2, 3.3, 2.1)])


def job_in(scene, start, pose="lost", **scenario):
    config = config_with()
    site, episode = home_site(config, scene, start), Episode(0, start, np.zeros((0, 2)), 0)
    today = Scenario.model_validate(scenario) if scenario else None
    return closing(SimulatedJob(config, load_driver("planner"), site, episode, "bullet", pose, scenario=today))


def truth(run):
    return run.env.world.truth[0, -1, :3].tolist()


def pose_error(run):
    return apart(run.frames[["x", "y", "yaw"]][0, -1].tolist(), truth(run))


def search(run):
    """Until the robot has a pose or gives up. Returns the true [step, (x, y, yaw, contact)]."""
    swept, path = run.tally.swept, []
    while not (run.is_located or run.ending):
        assert run.tally.swept == swept and run.job.status.state is State.LOCATING
        path.append(run.advance())
    return np.concatenate(path)


def test_a_robot_that_knows_the_view_finds_itself_without_moving():
    with job_in(HOME, (1.0, 1.0, 2.0)) as run:
        path = search(run)
        assert pose_error(run) < 0.02 and len(path) < 20
        assert math.dist(path[-1, :2], (1, 1)) < 0.01


def test_between_rooms_that_look_alike_it_drives_and_does_not_clean_on_a_guess():
    with job_in(TWIN_ROOMS, (0.4, 0.5, 3.0)) as run:
        path = search(run)
        assert pose_error(run) < 0.03 and run.tally.share < 0.01
        assert math.dist(path[-1, :2], (0.4, 0.5)) > 0.3 and not path[:, 3].any()


def test_in_a_symmetric_room_it_says_that_it_cannot_find_itself_and_stands_still(monkeypatch):
    monkeypatch.setattr(scout, "PATIENCE", 15.0)
    shoes = {"polygon": rectangle(1.6, 0.4, 1.8, 1.6), "low": True}
    with job_in(box_scene(3, 2), (1.0, 1.0, 0.0), obstacles={"shoes": shoes}) as run:
        path = search(run)
        assert run.ending == "lost" and run.tally.swept == 0
        assert run.job.status.state is State.PAUSED and "cannot find itself" in run.job.status.reason
        assert 0 < path[:, 3].sum() < 30
        afterwards = np.concatenate([run.advance() for _ in range(15)])
        assert np.ptp(afterwards[-10:, :3], axis=0).max() < 0.002


def test_the_search_keeps_off_a_drop(monkeypatch):
    monkeypatch.setattr(scout, "PATIENCE", 15.0)
    with job_in(box_scene(3, 2), (1.0, 1.0, 0.0), drops={"stairs": rectangle(1.6, 0, 3, 2)}) as run:
        path = search(run)
        assert run.ending == "lost" and 1.4 < path[:, 0].max() < 1.6


def test_a_carried_robot_stops_painting_at_once_and_finishes_from_where_it_is_put_down():
    with job_in(HOME, (1.0, 1.0, 0.0), "coarse", carry={"at": 5, "to": [2.8, 0.6, 2.0]}) as run:
        while not run.home.situations["carried"].any():
            swept = run.tally.swept
            run.advance()
        assert not run.is_located and run.tally.swept == swept > 0
        search(run)
        assert pose_error(run) < 0.02
        while not run.ending:
            run.advance()
        assert (
            run.ending == "finished" and abs(run.tally.share - run.env.task.jobs["swept"][0] / run.tally.floor) < 0.02
        )
