"""The actor and the critic."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.actions import MENU
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.task.observation import observation_size

VALUE_SMOOTHING = 0.1  # share of the way by which the critic's units move to each batch's


class Likelihood(NamedTuple):
    log_probs: Tensor  # [robot], of the choices
    entropy: Tensor  # the mean over the robots


def _linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def build_trunk(config: Config) -> nn.Sequential:
    trunk = nn.Sequential()
    for inputs, outputs in pairwise([observation_size(config.policy), *config.train.hidden]):
        trunk.append(_linear(inputs, outputs, math.sqrt(2)))
        trunk.append(nn.ReLU(inplace=True) if config.train.activation == "relu" else nn.Tanh())
    return trunk


class ActorCritic(nn.Module):
    """A choice is [robot, 1] indices into the menu, or [robot, 2] draws from a Gaussian."""

    value_scale: Tensor
    value_shift: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.uses_menu = config.policy.actions == "menu"
        self.trunk = build_trunk(config)
        self.critic_trunk = None if config.train.shared_trunk else build_trunk(config)
        self.actor = _linear(config.train.hidden[-1], len(MENU) if self.uses_menu else 2, 0.01)
        self.critic = _linear(config.train.hidden[-1], 1, 0.1)
        self.log_std = None if self.uses_menu else nn.Parameter(torch.zeros(2))
        self.register_buffer("value_scale", torch.ones(()))
        self.register_buffer("value_shift", torch.zeros(()))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The actor's [robot, output], and [robot] values in units of `value_scale` about `value_shift`."""
        hidden = self.trunk(observations)
        critic_hidden = hidden if self.critic_trunk is None else self.critic_trunk(observations)
        return self.actor(hidden).float(), self.critic(critic_hidden).float()[:, 0]

    def choose(self, outputs: Tensor, generator: torch.Generator) -> Tensor:
        """Sample from the policy."""
        if self.log_std is not None:
            return outputs + self.log_std.exp() * torch.randn(outputs.shape, generator=generator).to(outputs.device)
        draw = torch.rand((len(outputs), 1), generator=generator).to(outputs.device)
        cumulative = outputs.softmax(-1).cumsum(-1)[:, :-1]
        return (cumulative < draw).sum(-1, keepdim=True)

    def actions(self, choices: Tensor) -> Floats:
        """[robot, (speed, turn)]."""
        chosen = choices.cpu().numpy()
        return MENU[chosen[:, 0]] if self.uses_menu else chosen

    def likelihood(self, outputs: Tensor, choices: Tensor) -> Likelihood:
        if self.log_std is not None:
            log_normaliser = self.log_std.sum() + math.log(math.tau)  # of two independent Gaussians
            deviations = (choices - outputs) / self.log_std.exp()
            return Likelihood(-0.5 * deviations.square().sum(-1) - log_normaliser, log_normaliser + 1)
        log_probs = outputs.log_softmax(-1)
        chosen = log_probs.gather(1, choices)[:, 0]
        entropy = -(log_probs.exp() * log_probs).sum() / len(log_probs)
        return Likelihood(chosen, entropy)

    @torch.no_grad()
    def rescale_values(self, returns: Tensor) -> None:
        """Follow the returns' scale, whatever the weights are, without changing any prediction (PopArt)."""
        scale = self.value_scale.lerp(returns.std().clamp_min(1e-2), VALUE_SMOOTHING)
        shift = self.value_shift.lerp(returns.mean(), VALUE_SMOOTHING)
        self.critic.weight *= self.value_scale / scale
        self.critic.bias.copy_((self.critic.bias * self.value_scale + self.value_shift - shift) / scale)
        self.value_scale.copy_(scale)
        self.value_shift.copy_(shift)

    def _actor_layers(self) -> list[nn.Linear]:
        return [layer for layer in [*self.trunk, self.actor] if isinstance(layer, nn.Linear)]

    def _critic_state(self) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in self.state_dict().items() if name.startswith(("critic", "value"))}

    @torch.no_grad()
    def take(self, network: Network) -> None:
        """Start from a trained policy, and its critic if that fits: a new one's errors would shake the trunk."""
        if network.critic.keys() == self._critic_state().keys():
            for name, tensor in self._critic_state().items():
                tensor.copy_(torch.tensor(network.critic[name]).reshape(tensor.shape))
        for layer, (weight, bias) in zip(self._actor_layers(), network.layers, strict=True):
            layer.weight.copy_(torch.tensor(weight))
            layer.bias.copy_(torch.tensor(bias))

    def export(self) -> Network:
        layers = [(x.weight.detach().cpu().numpy(), x.bias.detach().cpu().numpy()) for x in self._actor_layers()]
        menu = MENU if self.uses_menu else None
        critic = {name: tensor.cpu().numpy() for name, tensor in self._critic_state().items()}
        return Network(self.config.policy, self.config.robot, self.config.train.activation, layers, menu, critic)
