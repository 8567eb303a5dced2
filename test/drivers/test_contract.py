"""What every driver must do."""

import pickle

import numpy as np
import pytest
from helpers import QUIET, started

from sweeper_rl.drivers.catalogue import BUILT_IN, load_driver
from sweeper_rl.drivers.protocol import Situation
from sweeper_rl.mission.coverage import Coverage

pytestmark = pytest.mark.parametrize("name", BUILT_IN)


def begun(driver, start=(1.0, 2.0, 0.0)):
    observation = driver.network.settings.observation if driver.network else "fine"
    env = started(changes=QUIET | {"policy.observation": observation}, litter=[(2, 2)], start=start)
    coverage = Coverage(env.config, env.sites[0], env.world.frames[0, -1])
    driver.begin(Situation(coverage.task, coverage.map, np.random.default_rng(0)))
    return env, coverage


def drive(driver, decisions, start=(1.0, 2.0, 0.0)):
    env, coverage = begun(driver, start)
    actions = []
    for _ in range(decisions):
        actions.append(driver.act(env.world.frames[0, -1]))
        env.step(actions[-1][None])
        coverage.update(env.world.frames, None)
    return np.array(actions), coverage


def test_its_actions_are_in_range_and_sweep_floor(name):
    actions, coverage = drive(load_driver(name), 30)
    assert actions.shape == (30, 2) and np.abs(actions).max() <= 1
    assert coverage.tally.share > (0.01 if name == "random" else 0.04)


def test_a_new_job_owes_nothing_to_the_last_or_to_the_process(name):
    fresh, used = pickle.loads(pickle.dumps(load_driver(name))), load_driver(name)
    drive(used, 5, start=(3.0, 1.0, 2.0))
    assert np.array_equal(drive(used, 8)[0], drive(fresh, 8)[0])


def test_it_only_reads_the_job(name):
    driver = load_driver(name)
    env, coverage = begun(driver)
    before = {key: array.tobytes() for key, array in coverage.task.arrays().items()}
    driver.act(env.world.frames[0, -1])
    driver.forget_plan()
    driver.act(env.world.frames[0, -1])
    assert {key: array.tobytes() for key, array in coverage.task.arrays().items()} == before
    assert coverage.map.revision == 0


def test_it_answers_on_a_floor_that_is_all_swept(name):
    driver = load_driver(name)
    env, coverage = begun(driver)
    coverage.restore(np.zeros_like(coverage.untouched))
    coverage.update(env.world.frames, None)
    assert np.abs(driver.act(env.world.frames[0, -1])).max() <= 1
