"""Training with no map, and the observation `frontier`."""

import math

import numpy as np
import pytest
from helpers import QUIET, TINY, box_scene, config_with

from sweeper_rl.config.load import load_config
from sweeper_rl.drivers.catalogue import load_driver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.env.unmapped import UnmappedEnv
from sweeper_rl.errors import UserError
from sweeper_rl.learn.training import Training
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.task.mirror import observation_mirror
from sweeper_rl.task.observation import columns
from sweeper_rl.worlds.protocol import Episode

CONFIG = config_with(QUIET, {"policy.observation": "frontier"})
FRONTIERS = columns(CONFIG.policy)["frontiers"]


def started(wall, start):
    site = home_site(CONFIG, box_scene(4.6, 2.4, [wall]), start)
    env = UnmappedEnv(CONFIG, [site], 1)
    env.start(0, Episode(0, start, np.zeros((0, 2)), 0))
    return env, int(site.floor.cells.sum())


def test_the_robot_knows_only_what_it_has_seen_and_observes_where_that_ends():
    env, whole = started((2.2, 0, 2.3, 1.6), (1.0, 0.6, 0.0))
    assert 0.4 * whole < env.task.grids.left.sum() == env.task.grids.cells.sum() < 0.7 * whole
    sectors = env.observations[0, FRONTIERS]
    assert sectors.argmax() in (1, 2) and not sectors[4:].any()  # the doorway is ahead and to the left

    mirrored, _ = started((2.2, 0.8, 2.3, 2.4), (1.0, 1.8, 0.0))
    mirror = observation_mirror(CONFIG.policy)
    assert mirrored.observations[0, mirror.sources][FRONTIERS] == pytest.approx(sectors, abs=0.08)


def test_a_job_finishes_only_with_the_hidden_room_and_the_next_starts_blind_again():
    env, whole = started((2.2, 0, 2.3, 1.6), (1.0, 0.6, math.pi))
    network, at_first = load_driver("explorer").network, env.task.grids.cells.copy()
    while env.active[0]:
        env.step(network.act(env.observations[0])[None])
    assert env.jobs["finished"][0] and env.jobs["swept"][0] > 0.94 * whole
    env.start(0, Episode(0, (1.0, 0.6, math.pi), np.zeros((0, 2)), 0))
    assert np.array_equal(env.task.grids.cells, at_first)


def test_a_run_carries_on_with_what_its_robots_had_seen(tmp_path):
    config = load_config("explorer", None, TINY | {"train.robots": 3, "train.start_from": "nothing"})
    training = Training(config, RunFolder(tmp_path))
    training.iterate()
    training.close()
    before = {name: array.copy() for name, array in training.learner.env.arrays().items()}
    resumed = Training(config, RunFolder(tmp_path), resume=True)
    assert all(
        np.array_equal(resumed.learner.env.arrays()[name], before[name]) for name in ("seen", "cells", "frontiers")
    )
    resumed.close()


def test_only_ppo_in_the_twin_explores():
    with pytest.raises(UserError, match=r"train\.unmapped"):
        config_with({"train.unmapped": True, "train.algo": "grpo"})
