import copy
import pickle

import gymnasium
import numpy as np
import pybullet
import pytest
from gymnasium.utils.env_checker import check_env

import sweeper_rl  # noqa: F401
from sweeper_rl.drivers.catalogue import BEST, PRETRAINED
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.env import render
from sweeper_rl.errors import UserError

FEW = {"train.scenes": 2, "train.home_share": 0}
NAMES = ["SweeperTwin-v0", "SweeperBullet-v0", "SweeperTwin-v1", "SweeperBullet-v1"]
STRICT = "error", "ignore:.*-v0 is out of date"  # Gymnasium says so of any version that has a successor
CURVE = np.array([0.5, 0.4], np.float32)


@pytest.mark.filterwarnings(*STRICT)
@pytest.mark.parametrize("config", ["default", "classic"])
@pytest.mark.parametrize("name", NAMES)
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


def under_way(name, **options):
    env = gymnasium.make(name, changes=FEW, **options)
    env.reset(seed=3)
    observed(env, 4)
    return env


def observed(env, steps, action=CURVE):
    return np.array([env.step(action)[0] for _ in range(steps)])


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
@pytest.mark.parametrize("name", NAMES)
def test_a_copy_carries_on_alone(name, duplicate):
    expected, original = observed(under_way(name), 5), under_way(name)
    duplicated = duplicate(original)
    # PyBullet's contacts are not copied, so a sample of the floor may flip.
    assert np.abs(observed(duplicated, 5) - expected).mean() < 1e-3
    duplicated.reset(seed=9)
    duplicated.close()
    assert (observed(original, 5) == expected).all()


def test_an_env_can_be_copied_before_its_first_episode():
    original = gymnasium.make("SweeperBullet-v0", changes=FEW)
    assert (copy.deepcopy(original).reset(seed=1)[0] == original.reset(seed=1)[0]).all()


def test_closing_twice_leaves_the_next_env_alone():
    first = under_way("SweeperBullet-v0")
    first.close()
    second = under_way("SweeperBullet-v0")
    first.close()
    assert np.isfinite(observed(second, 1)).all()


def test_a_dropped_copy_frees_its_physics():
    duplicated = copy.deepcopy(under_way("SweeperBullet-v0").unwrapped)
    client = duplicated._env.world.physics[0].client.id
    assert pybullet.isConnected(client)
    del duplicated
    assert not pybullet.isConnected(client)


def area(picture, colour):
    return (picture == colour).all(axis=-1).sum()


@pytest.mark.parametrize("name", NAMES)
def test_the_picture_shows_the_robot_and_what_it_has_swept(name):
    env = under_way(name, render_mode="rgb_array")
    before = env.render()
    observed(env, 5)
    after = env.render()
    assert after.shape == (480, 480, 3) and after.dtype == np.uint8 and area(after, render.ROBOT) > 100
    assert area(after, render.SWEPT) > area(before, render.SWEPT)
    assert area(after, render.UNSWEPT) < area(before, render.UNSWEPT)


@pytest.mark.filterwarnings(*STRICT)
@pytest.mark.parametrize("name", NAMES)
def test_each_robot_of_a_vector_has_its_picture(name):
    envs = gymnasium.make_vec(name, 2, changes=FEW, render_mode="rgb_array")
    envs.reset(seed=0)
    first, second = envs.render()
    assert first.shape == second.shape and (first != second).any() and envs.render_mode == "rgb_array"


@pytest.mark.parametrize("name", NAMES)
def test_no_render_mode_gives_no_picture(name):
    assert under_way(name, render_mode=None).unwrapped.render() is None
    assert gymnasium.make_vec(name, 2, changes=FEW, render_mode=None).render_mode is None
    with pytest.raises(UserError, match="give 'rgb_array' or None"):
        gymnasium.make_vec(name, 2, changes=FEW, render_mode="depth")


@pytest.mark.parametrize(("version", "file", "other"), [("v0", PRETRAINED, BEST), ("v1", BEST, PRETRAINED)])
def test_each_shipped_policy_drives_its_own_version_and_names_the_other(version, file, other):
    env, policy = gymnasium.make(f"SweeperTwin-{version}", changes=FEW), load_policy(file)
    observation, _ = env.reset(seed=0)
    swept = 0
    for _ in range(100):
        observation, _, _, _, info = env.step(policy.act(observation))
        swept += info["terms"]["new_cell"]
    assert swept > 250  # of 450 at top speed with no overlap
    with pytest.raises(ValueError, match="the -v1 environments give `fine`"):
        load_policy(other).act(observation)
