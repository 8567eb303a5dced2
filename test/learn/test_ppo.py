import numpy as np
import pytest
import torch
from helpers import TINY, config_with

from sweeper_rl.env.batch import Outcome
from sweeper_rl.learn.optimizer import orthogonalise
from sweeper_rl.learn.ppo import Ppo, estimate_advantages
from sweeper_rl.task.events import JOB
from sweeper_rl.task.observation import MAP_AT, observation_size
from sweeper_rl.task.rewards import TERMS

REMOVE = list(TERMS).index("remove")
TURN = MAP_AT.turn  # which a mirror negates, as it does the action


def test_advantages_by_hand():
    """Two robots are paid and valued alike, but the second one's episode ends with its second decision."""
    rewards = np.array([[1.0, 1.0], [2.0, 2.0], [3.0, 3.0]])
    values = np.array([[3.0, 3.0], [2.0, 2.0], [4.0, 4.0], [8.0, 8.0]])
    ended = np.array([[False, False], [False, True], [False, False]])
    advantages = estimate_advantages(rewards, values, ended, discount=0.5, gae_lambda=0.25)
    # The one-step errors are 1 + 1 - 3 = -1, 2 + 2 - 2 = 2 and 3 + 4 - 4 = 3. Each takes 1/8 of the next advantage.
    assert advantages[:, 0].tolist() == [-1 + (2 + 3 / 8) / 8, 2 + 3 / 8, 3]
    # Where the episode ends, the error is 2 - 2 = 0, and the next episode adds nothing.
    assert advantages[:, 1].tolist() == [-1, 0, 3]


def test_orthogonalised_updates_have_even_singular_values():
    values = torch.linalg.svdvals(orthogonalise(torch.randn((2, 64, 16), generator=torch.Generator().manual_seed(0))))
    assert values.min() > 0.6 and values.max() < 1.25


class TurnTowardTheSign:
    """Each step is an episode that times out, and pays 1 for turning the way that the observation points."""

    scored = 64

    def __init__(self, config, always_pays=False):
        self.observations = np.zeros((64, observation_size(config.policy)), np.float32)
        self.jobs, self.random, self.always_pays = np.zeros(64, JOB), np.random.default_rng(0), always_pays

    def reset(self, slots):
        self.observations[slots, TURN] = self.random.choice([-1, 1], len(slots))

    def step(self, actions):
        terms = np.zeros((64, len(TERMS)), np.float32)
        terms[:, REMOVE] = (actions[:, 1] * self.observations[:, TURN] > 0) | self.always_pays
        return Outcome(terms, 64, np.zeros(64, bool), np.ones(64, bool))


@pytest.mark.parametrize(
    "changes", [{}, {"policy.actions": "gaussian", "train.optimizer": "adam", "train.shared_trunk": False}]
)
def test_a_trivial_task_is_learned_and_exported(changes):
    config = config_with(TINY, {"reward.remove": 1, "train.discount": 0, "train.precision": "float32"}, changes)
    learner = Ppo(config, TurnTowardTheSign(config))
    first, *_, last = (learner.iterate(config, 1.0).terms[REMOVE] / 1024 for _ in range(15))
    assert first < 0.6 and last > 0.9
    observations, network = learner.env.observations, learner.model.export()
    assert (network.act(observations)[:, 1] * observations[:, TURN] > 0).all()
    expected = learner.model(torch.from_numpy(observations))[0].detach().numpy()
    assert network.outputs(observations) == pytest.approx(expected, abs=1e-4)


def test_a_time_out_keeps_the_value_of_what_would_have_followed():
    config = config_with(TINY, {"reward.remove": 1, "train.discount": 0.5, "train.precision": "float32"})
    learner = Ppo(config, TurnTowardTheSign(config, always_pays=True))
    for k in range(25):
        learner.iterate(config, 1 - k / 25)
    model = learner.model
    values = model(torch.from_numpy(learner.env.observations))[1] * model.value_scale + model.value_shift
    assert values.mean().item() == pytest.approx(2, abs=0.1)


def test_clipping_holds_the_policy_near_the_one_that_drove():
    def divergence(clip):
        settings = {"train.clip": clip, "train.epochs": 10, "train.optimizer": "adam", "train.learning_rate": 1e-3}
        config = config_with(TINY, {"reward.remove": 1, "train.discount": 0, "train.precision": "float32"}, settings)
        return Ppo(config, TurnTowardTheSign(config)).iterate(config, 1.0).figures["kl"]

    assert divergence(0.05) < divergence(1.0) / 4
