"""The user's own hidden layers, which `train.network` names. The actor's and the critic's last layers stay ours."""

import io
import warnings
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from sweeper_rl.config.schema import Config
from sweeper_rl.core.onnx_graph import OPSET
from sweeper_rl.core.types import Floats
from sweeper_rl.core.user_code import NamedCode, blaming
from sweeper_rl.drivers.policy_file import OwnTrunk
from sweeper_rl.errors import UserError
from sweeper_rl.task.observation import observation_size

TRIAL_ROBOTS = 3


class Trunk(NamedTuple):
    module: nn.Module
    width: int  # of its output


class _Guarded(nn.Module):
    """It is in training mode only while gradients are wanted, and its errors name the user's line."""

    def __init__(self, layers: nn.Module, code: NamedCode) -> None:
        super().__init__()
        self.layers, self._code = layers, code

    def forward(self, observations: torch.Tensor) -> Any:
        if not torch.onnx.is_in_onnx_export():
            self.layers.train(torch.is_grad_enabled())
        with blaming(self._code.file, f"the network {self._code}"):
            return self.layers(observations)


def build_own_trunk(config: Config) -> Trunk:
    """It is tried, and exported once, so that a fault shows before a run begins."""
    code = NamedCode.parse(config.train.network)
    assert code, "the schema checks the form"
    build, features = code.load(), observation_size(config.policy)
    with blaming(code.file, f"the network {code}"):
        module = build(features)
    if not isinstance(module, nn.Module):
        raise UserError(f"the network {code} gives a {type(module).__name__}; have it return a torch.nn.Module")
    module = _Guarded(module, code)
    trials = [torch.rand(robots, features) for robots in (1, TRIAL_ROBOTS + 1)]
    with torch.no_grad():
        outputs = [_checked_output(module, observations, code) for observations in trials]
    with blaming(code.file, f"exporting the network {code} to ONNX"):
        graph = export_trunk(module, features).graph
        exported = [graph(observations.numpy()) for observations in trials]
    for ours, theirs in zip(outputs, exported, strict=True):
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=1e-2, atol=1e-3):
            raise UserError(
                f"the network {code} computes something else as ONNX; "
                "write x.shape[0] for len(x), and let no `if` depend on a tensor"
            )
    _freeze_what_is_unused(module, module(trials[-1]))
    return Trunk(module, outputs[0].shape[1])


def _checked_output(module: nn.Module, observations: torch.Tensor, code: NamedCode) -> Floats:
    hidden, robots = module(observations), len(observations)
    shape = tuple(getattr(hidden, "shape", ()))
    if len(shape) != 2 or shape[0] != robots:
        raise UserError(f"the network {code} gives the shape {shape} for {robots} rows; return [robot, width]")
    if not hidden.isfinite().all():
        raise UserError(f"the network {code} gives NaN or infinity; guard its divisions and logs")
    return np.asarray(hidden)


def _freeze_what_is_unused(module: nn.Module, hidden: torch.Tensor) -> None:
    """The optimiser expects a gradient for every parameter that it is given."""
    if hidden.requires_grad:
        hidden.sum().backward()
    for parameter in module.parameters():
        parameter.requires_grad_(parameter.grad is not None)
        parameter.grad = None


def export_trunk(module: nn.Module, features: int) -> OwnTrunk:
    """As an ONNX graph, which a robot runs without torch and without the user's file."""
    weights = {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}
    device = next(module.parameters(), torch.zeros(0)).device
    model = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter takes seconds, at every checkpoint
        warnings.filterwarnings("ignore", ".*trace")  # the graph is compared with the module instead
        torch.onnx.export(
            module,
            (torch.zeros(TRIAL_ROBOTS, features, device=device),),
            model,  # type: ignore[arg-type]
            input_names=["observations"],
            output_names=["hidden"],
            dynamic_axes={"observations": {0: "robot"}, "hidden": {0: "robot"}},
            opset_version=OPSET,
            dynamo=False,
        )
    return OwnTrunk(model.getvalue(), weights)
