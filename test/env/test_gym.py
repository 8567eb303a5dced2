import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import sweeper_rl  # noqa: F401

FEW = {"train.scenes": 2, "train.home_share": 0}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("config", ["default", "classic"])
@pytest.mark.parametrize("name", ["SweeperTwin-v0", "SweeperBullet-v0"])
def test_gymnasiums_checker_and_a_whole_episode(name, config):
    env = gymnasium.make(name, config=config, changes=FEW | {"task.max_steps": 100})
    check_env(env.unwrapped)
    env.reset(seed=0)
    truncated = False
    while not truncated:
        observation, _, _, truncated, info = env.step(env.action_space.sample())
        assert observation in env.observation_space
    assert info["steps"] == 100 and 0 < info["coverage"] < 0.5
    env.close()


def test_the_vector_form_resets_on_the_step_after_an_end():
    envs = gymnasium.make_vec("SweeperTwin-v0", 3, changes=FEW | {"task.max_steps": 6, "policy.hold": 3})
    assert type(envs.unwrapped).__name__ == "SweeperTwinVectorEnv"
    envs.reset(seed=0)
    steps = [envs.step(np.ones((3, 2), np.float32)) for _ in range(4)]
    assert [step[3].all() for step in steps] == [False, True, False, False]
    assert not steps[2][1].any() and steps[3][1].all() and steps[2][0] in envs.observation_space
