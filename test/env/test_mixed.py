"""Training on several bases and goals, and on floor that is partly swept."""

import numpy as np
import pytest
from helpers import TINY, config_with
from safetensors.numpy import load_file

from sweeper_rl.config.load import load_config
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.env.bases import draw_base
from sweeper_rl.env.training import training_env
from sweeper_rl.errors import UserError
from sweeper_rl.learn.ppo import Ppo
from sweeper_rl.learn.training import Training
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.task.observation import columns

MIXED = {"train.goals": "0.95,0.99", "train.bases": 3, "train.bases_share": 0.375, "train.swept_share": 0.3}


def test_drawn_bases_span_every_profile():
    rng = np.random.default_rng(0)
    drawn = [draw_base(config_with(), number, rng).robot for number in range(200)]
    for profile in ("reference", "neato", "roomba", "mower", "turtlebot4", "turtlebot3_burger"):
        robot = load_config(robot=profile).robot
        for name in ("radius", "brush_width", "max_speed", "max_turn", "delay"):
            values = [getattr(base, name) for base in drawn]
            assert min(values) <= getattr(robot, name) <= max(values), (profile, name)


def test_each_robot_observes_its_own_base_and_goal():
    config = config_with(TINY, MIXED)
    env = training_env(config)
    env.reset(np.arange(16))
    env.step(np.ones((16, 2)))
    assert env.scored == 10 and (env.jobs["steps"] == 3).all()
    assert len(np.unique(env.observations[:, columns(config.policy)["base"]], axis=0)) == 5


def test_a_job_with_a_head_start_has_slivers_left_and_stays_out_of_the_figures():
    config = config_with(TINY, {"train.swept_share": 0.5, "task.max_steps": 9})
    learner = Ppo(config, training_env(config))
    jobs = learner.env.jobs
    shares = jobs["swept"] / jobs["floor"]
    assert 0.3 < shares[jobs["head_start"]].mean() < 0.93 and not shares[~jobs["head_start"]].any()
    ended = learner.iterate(config, 1.0).ended
    assert len(ended) > 10 and (ended["swept"] / ended["floor"]).max() < 0.05


def test_a_resumed_run_ends_as_an_undisturbed_one(tmp_path):
    config = config_with(TINY, MIXED, {"train.steps": 10**6})
    for name, stints in {"whole": [6], "broken": [3, 3]}.items():
        for number, iterations in enumerate(stints):
            training = Training(config, RunFolder(tmp_path / name), resume=number > 0)
            for _ in range(iterations):
                training.iterate()
            training.close()
    whole, broken = (load_file(tmp_path / name / "policy.safetensors") for name in ("whole", "broken"))
    assert all(np.array_equal(whole[name], broken[name]) for name in whole)
    assert load_policy(tmp_path / "whole" / "policy.safetensors").trained_with.any_base


def test_grpo_refuses_them():
    with pytest.raises(UserError, match="only PPO in the twin"):
        config_with({"train.algo": "grpo", "train.bases": 2})
