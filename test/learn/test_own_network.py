import numpy as np
import pytest
import torch
from helpers import TINY, config_with

from sweeper_rl.drivers.policy_file import load_policy, save_policy
from sweeper_rl.env.training import training_env
from sweeper_rl.errors import UserError
from sweeper_rl.learn.network import ActorCritic
from sweeper_rl.learn.ppo import Ppo

ODD = """from torch import nn
class Net(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.unused, self.frozen = nn.Linear(3, 3), nn.Linear(features, 12).requires_grad_(False)
        self.convolution, self.dropout = nn.Conv1d(1, 2, 3), nn.Sequential(nn.BatchNorm1d(20), nn.Dropout(0.5))
    def forward(self, x):
        return {}
"""


def config_for(tmp_path, forward, **changes):
    (tmp_path / "net.py").write_text(ODD.format(forward))
    return config_with(TINY, {"train.network": f"{tmp_path}/net.py:Net"}, {f"train.{k}": x for k, x in changes.items()})


@pytest.mark.parametrize("shared", [True, False])
def test_frozen_unused_and_random_layers_train_and_the_file_gives_their_outputs(tmp_path, shared):
    config = config_for(
        tmp_path, "self.dropout(self.convolution(self.frozen(x)[:, None]).flatten(1))", shared_trunk=shared
    )
    learner = Ppo(config, training_env(config))
    before = learner.model.trunk.layers.convolution.weight.clone()
    learner.iterate(config, 1.0)
    assert (learner.model.trunk.layers.convolution.weight != before).any()
    save_policy(learner.model.export(), tmp_path / "p.safetensors")
    observations = learner.env.observations
    with torch.no_grad():
        expected = learner.model(torch.from_numpy(observations))[0].numpy()
    assert np.allclose(load_policy(tmp_path / "p.safetensors").outputs(observations), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("forward", "words"),
    [
        ("self.unused(x)", r"net\.py:Net raises RuntimeError on line 8"),
        ("self.frozen(x).sum()", r"gives the shape \(\)"),
        ("self.frozen(x).squeeze()", r"gives the shape \(12,\) for 1 rows"),
        ("self.frozen(x).view(len(x), -1)", "computes something else as ONNX"),
        ("self.frozen(x) / 0 * 0", "gives NaN"),
        ("self.frozen(x).lgamma()", "exporting the network .* to ONNX"),
    ],
)
def test_a_faulty_network_is_named(tmp_path, forward, words):
    with pytest.raises(UserError, match=words):
        ActorCritic(config_for(tmp_path, forward))
