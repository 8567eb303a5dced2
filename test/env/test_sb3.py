import numpy as np

from sweeper_rl.env.gym import FineTwinVectorEnv
from sweeper_rl.env.sb3 import SweeperVecEnv

SHORT = {"train.scenes": 2, "task.max_steps": 6}


def test_it_steps_as_the_gymnasium_batch_and_resets_within_the_step():
    ours, theirs = FineTwinVectorEnv(3, changes=SHORT), SweeperVecEnv(3, changes=SHORT)
    theirs.seed(5)
    assert (theirs.reset() == ours.reset(seed=5)[0]).all()
    actions = np.ones((3, 2), np.float32)
    for is_last in (False, True):
        observations, rewards, done, infos = theirs.step(actions)
        expected, expected_rewards, *_ = ours.step(actions)
        assert (rewards == expected_rewards).all() and (done == is_last).all() and infos[0]["terms"]["time"] == 3
    assert (np.array([info["terminal_observation"] for info in infos]) == expected).all()
    assert all(info["TimeLimit.truncated"] and info["steps"] == 6 for info in infos)
    assert (observations == ours.step(actions)[0]).all()
