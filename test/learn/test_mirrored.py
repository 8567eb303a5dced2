import numpy as np
import pytest
import torch
from helpers import config_with

from sweeper_rl.config.schema import Policy
from sweeper_rl.core.arcs import MIRRORED_ARCS
from sweeper_rl.learn.learner import mean_motion
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.task.mirror import observation_mirror
from sweeper_rl.task.observation import MAP_AT

MIRROR = observation_mirror(Policy())
OBSERVATIONS = np.random.default_rng(0).uniform(-1, 1, (5, len(MIRROR.sources))).astype(np.float32)


def model(seed, **changes):
    torch.manual_seed(seed)
    made = ActorCritic(config_with({"train.hidden": "16,12"}, {f"train.{key}": x for key, x in changes.items()}))
    for parameter in made.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    return made


def test_the_exported_network_mirrors_its_choice_and_keeps_its_value():
    network = model(0).export()
    logits, values = network.outputs_and_values(OBSERVATIONS)
    mirrored_logits, mirrored_values = network.outputs_and_values(OBSERVATIONS[:, MIRROR.sources] * MIRROR.signs)
    assert mirrored_logits == pytest.approx(logits[:, MIRRORED_ARCS], abs=1e-4)
    assert mirrored_values == pytest.approx(values, abs=1e-4)
    assert np.abs(mirrored_logits - logits).max() > 0.1


@pytest.mark.parametrize("mirrored", [True, False])
def test_it_can_be_taken_over_by_either_kind(mirrored):
    original, copy = model(0), model(1, mirrored=mirrored)
    copy.take(original.export())
    for ours, theirs in zip(copy(torch.tensor(OBSERVATIONS)), original(torch.tensor(OBSERVATIONS)), strict=True):
        assert torch.allclose(ours, theirs, atol=1e-4)


def test_its_gradients_are_those_of_finite_differences():
    trunk = model(0, activation="tanh").double().trunk
    observations = torch.tensor(OBSERVATIONS).double()

    def features(bias):
        return torch.func.functional_call(trunk, {"0.bias": bias}, observations)

    assert torch.autograd.gradcheck(features, trunk[0].bias.detach().requires_grad_())


def test_robots_that_circle_in_opposite_ways_do_not_cancel_out_in_the_metrics():
    observations = torch.zeros(4, 2, len(MIRROR.sources))
    observations[..., MAP_AT.turn] = torch.tensor([0.9, -0.9])
    assert mean_motion(observations, config_with())["turn"] == pytest.approx(0.9)
    assert mean_motion(observations, config_with({"train.mirrored": False}))["turn"] == 0
