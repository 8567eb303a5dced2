"""A network that treats left and right alike: mirror the home, and it chooses the mirrored action.

Every hidden unit has a twin that sees the mirror image, so each lesson is learnt for both sides at once. The layers
work on the twins' sums and differences, which halves the multiplications. Written out in full, they are plain layers.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sweeper_rl.core.arcs import MIRRORED_ARCS
from sweeper_rl.task.mirror import Mirror


def _stacked(even: Tensor, odd: Tensor) -> Tensor:
    """[2, ...]: their sum, and their difference."""
    twins = even.new_empty((2, *even.shape))
    torch.add(even, odd, out=twins[0])
    torch.sub(even, odd, out=twins[1])
    return twins


def _unstacked(twins: Tensor) -> tuple[Tensor, Tensor]:
    return twins[0] + twins[1], twins[0] - twins[1]


# Each of those two is the other's gradient. Autograd would work that out with several more copies.


class _ToTwins(torch.autograd.Function):
    @staticmethod
    def forward(_context: Any, even: Tensor, odd: Tensor) -> Tensor:
        return _stacked(even, odd)

    @staticmethod
    def backward(_context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        return _unstacked(gradients[0])


class _FromTwins(torch.autograd.Function):
    @staticmethod
    def forward(_context: Any, twins: Tensor) -> tuple[Tensor, Tensor]:
        return _unstacked(twins)

    @staticmethod
    def backward(_context: Any, *gradients: Tensor) -> Tensor:
        return _stacked(*gradients)


def _weight(outputs: int, inputs: int, gain: float) -> nn.Parameter:
    return nn.Parameter(nn.init.orthogonal_(torch.empty(outputs, inputs), gain))


class _Layer(nn.Module):
    """`even` weighs what the mirror leaves as it is, and `odd` what it negates. It gives [twin, robot, unit]."""

    def __init__(self, even_inputs: int, odd_inputs: int, width: int) -> None:
        super().__init__()
        self.even = _weight(width // 2, even_inputs, math.sqrt(0.5))
        self.odd = _weight(width // 2, odd_inputs, math.sqrt(0.5))
        self.bias = nn.Parameter(torch.zeros(width // 2))

    def _twins(self, even: Tensor, odd: Tensor) -> Tensor:
        symmetric = nn.functional.linear(even, self.even, self.bias)
        twins: Tensor = _ToTwins.apply(symmetric, nn.functional.linear(odd, self.odd))
        return twins

    def _bases(self) -> tuple[Tensor, Tensor]:
        """[even input, plain input] and [odd input, plain input]. The rows of both are orthogonal."""
        raise NotImplementedError

    def written_out(self) -> tuple[Tensor, Tensor]:
        """The plain layer's weight and bias."""
        to_even, to_odd = self._bases()
        even, odd = self.even @ to_even, self.odd @ to_odd
        return torch.cat([even + odd, even - odd]), self.bias.repeat(2)

    def take(self, weight: Tensor, bias: Tensor) -> None:
        """The opposite of `written_out`."""
        first_twins = weight[: len(self.bias)]
        for parameter, basis in zip((self.even, self.odd), self._bases(), strict=True):
            parameter.copy_(first_twins @ basis.T / basis.square().sum(1))
        self.bias.copy_(bias[: len(self.bias)])


class FirstLayer(_Layer):
    order: Tensor

    def __init__(self, mirror: Mirror, width: int) -> None:
        columns = np.arange(len(mirror.sources))
        unchanged = columns[(mirror.sources == columns) & (mirror.signs > 0)]
        negated = columns[mirror.signs < 0]
        one_side = columns[columns < mirror.sources]
        other_side = mirror.sources[one_side]
        super().__init__(len(unchanged) + len(one_side), len(one_side) + len(negated), width)
        self._pairs = len(one_side)
        order = np.concatenate([unchanged, one_side, other_side, negated])
        self.register_buffer("order", torch.from_numpy(order), persistent=False)

    def _split(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The even inputs and the odd ones. Each pair of opposite numbers becomes its sum and its difference."""
        ordered = observations.gather(1, self.order.expand(len(observations), -1))
        even, odd = ordered[:, : self.even.shape[1]], ordered[:, self.even.shape[1] :]
        sums, differences = even[:, -self._pairs :], odd[:, : self._pairs]
        sums.add_(differences)
        torch.sub(sums, differences, alpha=2, out=differences)
        return even, odd

    def forward(self, observations: Tensor) -> Tensor:
        return self._twins(*self._split(observations))

    def _bases(self) -> tuple[Tensor, Tensor]:
        even, odd = self._split(torch.eye(len(self.order), device=self.order.device))
        return even.T, odd.T


class HiddenLayer(_Layer):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs // 2, inputs // 2, width)

    def forward(self, twins: Tensor) -> Tensor:
        return self._twins(*_FromTwins.apply(twins))

    def _bases(self) -> tuple[Tensor, Tensor]:
        same = torch.eye(self.even.shape[1], device=self.even.device)
        return torch.cat([same, same], 1), torch.cat([same, -same], 1)


class Head(nn.Module):
    """Output k of one twin adds to output `partners[k]` of the other."""

    partners: Tensor

    def __init__(self, inputs: int, partners: Tensor, gain: float) -> None:
        super().__init__()
        self.weight = _weight(len(partners), inputs // 2, gain)
        self.bias = nn.Parameter(torch.zeros(len(partners)))
        self.register_buffer("partners", partners, persistent=False)

    def forward(self, twins: Tensor) -> Tensor:
        first, second = nn.functional.linear(twins, self.weight, self.bias / 2)
        return torch.add(first, second.index_select(1, self.partners))

    def written_out(self) -> tuple[Tensor, Tensor]:
        return torch.cat([self.weight, self.weight[self.partners]], 1), (self.bias + self.bias[self.partners]) / 2

    def take(self, weight: Tensor, bias: Tensor) -> None:
        self.weight.copy_(weight[:, : self.weight.shape[1]])
        self.bias.copy_(bias)


def mirrored_layers(mirror: Mirror, widths: tuple[int, ...]) -> list[nn.Module]:
    return [FirstLayer(mirror, widths[0]), *(HiddenLayer(inputs, width) for inputs, width in pairwise(widths))]


def actor_head(inputs: int) -> Head:
    return Head(inputs, torch.tensor(MIRRORED_ARCS), 0.01)


def critic_head(inputs: int) -> Head:
    return Head(inputs, torch.zeros(1, dtype=torch.int64), 0.1)
