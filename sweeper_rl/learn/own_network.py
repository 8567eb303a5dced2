"""The user's own hidden layers, which `train.network` names. The actor's and the critic's last layers stay ours."""

import io
import warnings
from typing import NamedTuple

import torch
from torch import nn

from sweeper_rl.config.schema import Config
from sweeper_rl.core.onnx_graph import OPSET
from sweeper_rl.core.user_code import NamedCode, blaming
from sweeper_rl.drivers.policy_file import OwnTrunk
from sweeper_rl.errors import UserError
from sweeper_rl.task.observation import observation_size

TRIAL_ROBOTS = 3


class Trunk(NamedTuple):
    module: nn.Module
    width: int  # of its output


def build_own_trunk(config: Config) -> Trunk:
    """It is tried, and exported once, so that a fault shows before a run begins."""
    code = NamedCode.parse(config.train.network)
    assert code, "the schema checks the form"
    build, features = code.load(), observation_size(config.policy)
    with blaming(code.file, f"the network {code}"):
        module = build(features)
    if not isinstance(module, nn.Module):
        raise UserError(f"the network {code} gives a {type(module).__name__}; have it return a torch.nn.Module")
    with blaming(code.file, f"the network {code}"):
        hidden = module(torch.rand(TRIAL_ROBOTS, features))
    shape = tuple(getattr(hidden, "shape", ()))
    if len(shape) != 2 or shape[0] != TRIAL_ROBOTS:
        raise UserError(f"the network {code} gives the shape {shape} for {TRIAL_ROBOTS} robots; return [robot, width]")
    if not hidden.isfinite().all():
        raise UserError(f"the network {code} gives NaN or infinity; guard its divisions and logs")
    _freeze_what_is_unused(module, hidden)
    with blaming(code.file, f"exporting the network {code} to ONNX"):
        export_trunk(module, features).graph(torch.rand(1, features).numpy())
    return Trunk(module, shape[1])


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
