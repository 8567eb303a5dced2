"""Adam for most parameters and, by choice, Muon for the hidden layers' weights."""

from collections import defaultdict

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


def _gradients(parameters: list[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]


class Optimizer:
    """torch's own Muon always computes in bfloat16, which is very slow on a CPU that lacks it."""

    def __init__(self, model: ActorCritic, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        self._rest: list[Tensor] = []
        for name, parameter in model.named_parameters():
            hidden = model.config.train.optimizer == "muon" and "trunk" in name and parameter.ndim == 2
            (self._by_shape[parameter.shape] if hidden else self._rest).append(parameter)
        self._momenta = [torch.zeros_like(torch.stack(group)) for group in self._by_shape.values()]
        self._adam = {name: [torch.zeros_like(x) for x in self._rest] for name in ("exp_avg", "exp_avg_sq")}
        self._adam["step"] = [x.new_zeros(()) for x in self._rest]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        # The class torch.optim.Adam would import torch's compiler, which takes seconds.
        adam(
            self._rest, _gradients(self._rest), self._adam["exp_avg"], self._adam["exp_avg_sq"], [], self._adam["step"],
            fused=True, amsgrad=False, beta1=0.9, beta2=0.999, lr=learning_rate, weight_decay=0, eps=1e-5,
            maximize=False,
        )  # fmt: skip
        for (shape, group), momentum in zip(self._by_shape.items(), self._momenta, strict=True):
            gradients = torch.stack(_gradients(group))
            momentum.copy_(torch.hardshrink(momentum.lerp_(gradients, 1 - MOMENTUM), NEGLIGIBLE))
            updates = orthogonalise(gradients.lerp_(momentum, MOMENTUM).to(self._dtype))
            for weight, update in zip(group, updates, strict=True):
                weight.add_(update, alpha=-0.2 * learning_rate * max(shape) ** 0.5)  # steps the size of Adam's

    def tensors(self) -> dict[str, Tensor]:
        """The state that a checkpoint saves and overwrites."""
        moments = {f"adam.{k}.{name}": x for name, group in self._adam.items() for k, x in enumerate(group)}
        return moments | {f"muon.{k}": momentum for k, momentum in enumerate(self._momenta)}
