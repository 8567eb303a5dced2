"""Adam for most parameters and, by choice, Muon for the hidden layers' weights."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

from sweeper_rl.learn.network import ActorCritic

MOMENTUM = 0.9
NEGLIGIBLE = 1e-12  # a dead unit's momentum would decay into denormal numbers, which slow float32 products tenfold


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of [matrix, row, column] near 1, by Newton-Schulz steps (Jordan et al., 2024)."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(4):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def _gradients(parameters: Iterable[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]


class _Adam:
    """The class torch.optim.Adam would import torch's compiler, which takes seconds."""

    def __init__(self, parameters: dict[str, Tensor]) -> None:
        self._names = list(parameters)
        self._parameters = list(parameters.values())
        self._state = {
            "exp_avg": [torch.zeros_like(parameter) for parameter in self._parameters],
            "exp_avg_sq": [torch.zeros_like(parameter) for parameter in self._parameters],
            "step": [parameter.new_zeros(()) for parameter in self._parameters],
        }

    def step(self, learning_rate: float) -> None:
        adam(
            params=self._parameters,
            grads=_gradients(self._parameters),
            exp_avgs=self._state["exp_avg"],
            exp_avg_sqs=self._state["exp_avg_sq"],
            max_exp_avg_sqs=[],
            state_steps=self._state["step"],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0,
            eps=1e-5,
            maximize=False,
        )

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{name}.{kind}": tensor
            for kind, tensors in self._state.items()
            for name, tensor in zip(self._names, tensors, strict=True)
        }


class _Muon:
    """For weights of one shape, which are orthogonalised as one stack.

    torch's own Muon always computes in bfloat16, which is very slow on a CPU that lacks it.
    """

    def __init__(self, weights: dict[str, Tensor], dtype: torch.dtype) -> None:
        self._weights = weights
        self._dtype = dtype
        self._momentum = torch.zeros_like(torch.stack(list(weights.values())))

    def step(self, learning_rate: float) -> None:
        gradients = torch.stack(_gradients(self._weights.values()))
        self._momentum.lerp_(gradients, 1 - MOMENTUM)
        self._momentum.copy_(torch.hardshrink(self._momentum, NEGLIGIBLE))
        nesterov = gradients.lerp_(self._momentum, MOMENTUM)
        updates = orthogonalise(nesterov.to(self._dtype))
        for weight, update in zip(self._weights.values(), updates, strict=True):
            weight.add_(update, alpha=-0.2 * learning_rate * max(weight.shape) ** 0.5)  # steps the size of Adam's

    def tensors(self) -> dict[str, Tensor]:
        return {f"{name}.momentum": self._momentum[k] for k, name in enumerate(self._weights)}


class Optimizer:
    def __init__(self, model: ActorCritic, dtype: torch.dtype) -> None:
        for_adam: dict[str, Tensor] = {}
        for_muon: dict[torch.Size, dict[str, Tensor]] = defaultdict(dict)
        for name, parameter in model.named_parameters():
            if not parameter.requires_grad:
                continue
            is_hidden_weight = "trunk" in name and parameter.ndim == 2
            if is_hidden_weight and model.config.train.optimizer == "muon":
                for_muon[parameter.shape][name] = parameter
            else:
                for_adam[name] = parameter
        self._parts: list[_Adam | _Muon] = [_Adam(for_adam)]
        self._parts += [_Muon(weights, dtype) for weights in for_muon.values()]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        for part in self._parts:
            part.step(learning_rate)

    def tensors(self) -> dict[str, Tensor]:
        """The state that a checkpoint saves and overwrites, by parameter: `actor.weight.exp_avg`, for example."""
        return {name: tensor for part in self._parts for name, tensor in part.tensors().items()}
