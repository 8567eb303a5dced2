import numpy as np
import pytest
import torch
from helpers import TINY, config_with

from sweeper_rl.env.batch import Outcome
from sweeper_rl.learn.optimizer import orthogonalise
from sweeper_rl.learn.ppo import Ppo, advantages
from sweeper_rl.task.events import JOB
from sweeper_rl.task.observation import observation_size
from sweeper_rl.task.rewards import TERMS

REMOVE = list(TERMS).index("remove")


def test_advantages_by_hand():
    rewards, values = np.array([[1.0], [2.0], [3.0]]), np.array([[1.0], [2.0], [4.0], [8.0]])
    # The one-step errors are 1 + 1 - 1, then 2 - 2 as the episode ends, then 3 + 4 - 4.
    assert advantages(rewards, values, np.array([[0], [1], [0]], bool), 0.5, 0.5).ravel().tolist() == [1, 0, 3]
    assert advantages(rewards, values, np.zeros((3, 1), bool), 0.5, 0.5).ravel().tolist() == [1.6875, 2.75, 3]


def test_orthogonalised_updates_have_even_singular_values():
    values = torch.linalg.svdvals(orthogonalise(torch.randn((2, 64, 16), generator=torch.Generator().manual_seed(0))))
    assert values.min() > 0.6 and values.max() < 1.25


class TurnTowardTheSign:
    """Each step is an episode that times out, and pays 1 for turning the way that the observation points."""

    def __init__(self, config, always_pays=False):
        self.observations = np.zeros((64, observation_size(config.policy)), np.float32)
        self.jobs, self.random, self.always_pays = np.zeros(64, JOB), np.random.default_rng(0), always_pays

    def reset(self, slots):
        self.observations[slots, :8] = self.random.choice([-1, 1], (len(slots), 1))

    def step(self, actions):
        terms = np.zeros((64, len(TERMS)), np.float32)
        terms[:, REMOVE] = (actions[:, 1] * self.observations[:, 0] > 0) | self.always_pays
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
    assert (network.act(observations)[:, 1] * observations[:, 0] > 0).all()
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
