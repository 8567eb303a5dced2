import numpy as np
import pytest
from helpers import TINY, config_with

from sweeper_rl.config.learning import Groups
from sweeper_rl.env.training import training_env
from sweeper_rl.errors import UserError
from sweeper_rl.learn.grpo import Grpo, group_advantages, returns_to_go

SMALL = TINY | {"train.algo": "grpo", "grpo.groups": 12, "grpo.size": 4, "train.robots": 9}


def learner_for(*changes):
    config = config_with(SMALL, *changes)
    return config, Grpo(config, training_env(config))


def test_advantages_by_hand():
    returns = returns_to_go(np.array([[[1.0, 2.0], [1.0, 6.0]]]), 0.5)
    assert returns.tolist() == [[[2, 2], [4, 6]]]
    assert group_advantages(returns, Groups(credit="rest", scale="batch")).tolist() == [[[-1, -2], [1, 2]]]
    assert group_advantages(returns, Groups(credit="whole", scale="batch")).tolist() == [[[-1, -1], [1, 1]]]
    assert group_advantages(returns, Groups(scale="group"))[0, 1] == pytest.approx([1, 1], abs=0.1)


def test_branches_that_act_alike_stay_alike():
    env = learner_for()[1].env
    env.active[0] = True
    for k in range(20):
        if k == 10:
            env.branch(np.array([0, 0]), np.array([12, 13]))
        actions = np.tile([1.0, 0.3], (len(env.active), 1))
        actions[13, 1] = -1
        env.step(actions)
    assert (env.observations[12] == env.observations[0]).all() and env.jobs["swept"][12] == env.jobs["swept"][0] > 0
    assert env.jobs["swept"][13] != env.jobs["swept"][0]


@pytest.mark.parametrize(
    "changes",
    [
        {f"reward.{name}": 0 for name, _ in config_with().reward} | {"grpo.scale": "group"},
        {"stopping.catastrophe": True, "stopping.event": "revisit", "stopping.events": 0.01, "grpo.size": 2},
        {"grpo.horizon": 0, "grpo.credit": "whole", "stopping.group_rank": True, "stopping.completion": "value"},
    ],
    ids=["equal returns", "one survivor", "whole episodes"],
)
def test_the_update_is_finite(changes):
    config, learner = learner_for(changes)
    for _ in range(3):
        result = learner.iterate(config, 0.5)
    assert len(result.rollouts) == 12 * config.grpo.size and np.isfinite(list(result.figures.values())).all()
    assert all(weight.isfinite().all() for weight in learner.model.parameters())


def test_a_cut_robot_takes_no_more_steps_and_its_place_is_taken():
    harsh = {"stopping.group_rank": True, "stopping.first_share": 1, "stopping.last_share": 1, "task.max_steps": 3000}
    counts = []
    for changes in (harsh | {"stopping.group_rank": False}, harsh):
        config, learner = learner_for(changes)
        learner.iterate(config, 1.0)
        calls, step = [], learner.env.step
        learner.env.step = lambda actions, calls=calls, step=step: calls.append(1) or step(actions)
        result = learner.iterate(config, 1.0)
        assert result.steps == result.rollouts["steps"].sum() == 3 * result.decisions
        counts.append((result.steps, len(calls)))
    assert counts[1][0] < 0.85 * counts[0][0] and counts[1][1] < counts[0][1]


def test_only_the_rules_train_the_critic():
    for changes, trained in (({}, False), ({"stopping.low_value": True}, True)):
        config, learner = learner_for(changes)
        before = learner.model.critic.weight.clone()
        learner.iterate(config, 1.0)
        assert (learner.model.critic.weight != before).any() == trained


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"grpo.size": 1}, "grpo.size"),
        ({"stopping.spared": 1.5}, "stopping.spared"),
        ({"stopping.last_share": -0.1}, "stopping.last_share"),
        ({"stopping.grace": 2}, "stopping.grace"),
        ({"train.world": "bullet"}, "train.world"),
        ({"train.robots": 3}, "train.robots"),
        ({"train.algo": "ppo", "stopping.group_gap": True}, "stopping.against"),
        ({"stopping.low_value": True, "train.value_weight": 0}, "train.value_weight"),
        ({"grpo.groups": 100, "grpo.horizon": 5000}, "lower grpo.groups"),
    ],
)
def test_what_cannot_work_is_refused_by_name(changes, name):
    with pytest.raises(UserError, match=name):
        learner_for(changes)


def test_bootstrapping_teaches_the_critic_the_return_past_the_horizon():
    only_time = {f"reward.{name}": 0 for name, _ in config_with().reward} | {"reward.time": -1}
    changes = {"grpo.bootstrap": True, "grpo.horizon": 2, "train.discount": 0.5, "task.max_steps": 3000}
    config, learner = learner_for(only_time, changes, {"train.minibatch": 24, "train.learning_rate": 0.01})
    for k in range(30):
        learner.iterate(config, 1 - k / 30)
    rates = learner.model.export().values(learner.env.observations[:12])
    assert rates.mean() == pytest.approx(-3, abs=0.3)  # without the value after the horizon, it would be -1.9
