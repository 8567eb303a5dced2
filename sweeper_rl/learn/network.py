"""The actor and the critic."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.actions import menu_for
from sweeper_rl.drivers.policy_file import Network, OwnTrunk, TrainedWith, is_mirrored
from sweeper_rl.errors import UserError
from sweeper_rl.learn.mirrored import Head, actor_head, critic_head, mirrored_layers
from sweeper_rl.learn.own_network import Trunk, build_own_trunk, export_trunk
from sweeper_rl.task.mirror import observation_mirror
from sweeper_rl.task.observation import observation_size

VALUE_SMOOTHING = 0.1  # share of the way by which the critic's units move to each batch's


class Likelihood(NamedTuple):
    log_probs: Tensor  # [robot], of the choices
    entropy: Tensor  # the mean over the robots


class Linear(nn.Linear):
    """With the two methods that a mirrored layer has."""

    def written_out(self) -> tuple[Tensor, Tensor]:
        return self.weight, self.bias

    def take(self, weight: Tensor, bias: Tensor) -> None:
        self.weight.copy_(weight)
        self.bias.copy_(bias)


def _linear(inputs: int, outputs: int, gain: float) -> Linear:
    layer = Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def build_trunk(config: Config) -> Trunk:
    if config.train.network:
        return build_own_trunk(config)
    hidden = config.train.hidden
    if is_mirrored(config):
        layers = mirrored_layers(observation_mirror(config.policy), hidden)
    else:
        widths = pairwise([observation_size(config.policy), *hidden])
        layers = [_linear(inputs, outputs, math.sqrt(2)) for inputs, outputs in widths]
    trunk = nn.Sequential()
    for layer in layers:
        trunk.append(layer)
        trunk.append(nn.ReLU(inplace=True) if config.train.activation == "relu" else nn.Tanh())
    return Trunk(trunk, hidden[-1])


class ActorCritic(nn.Module):
    """A choice is [robot, 1] indices into the menu, or [robot, 2] draws from a Gaussian."""

    value_scale: Tensor
    value_shift: Tensor

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.uses_menu = config.policy.actions == "menu"
        self.trunk, features = build_trunk(config)
        self.critic_trunk = None if config.train.shared_trunk else build_trunk(config).module
        self.menu = menu_for(config.policy)
        if is_mirrored(config):
            self.actor: Head | Linear = actor_head(features)
            self.critic: Head | Linear = critic_head(features)
        else:
            self.actor = _linear(features, len(self.menu) if self.uses_menu else 2, 0.01)
            self.critic = _linear(features, 1, 0.1)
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
        return self.menu[chosen[:, 0]] if self.uses_menu else chosen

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

    def _actor_layers(self) -> list[Any]:
        """Those that a policy file holds as plain weights."""
        hidden = [] if self.config.train.network else list(self.trunk.children())[::2]  # without the activations
        return [*hidden, self.actor]

    def _critic_state(self) -> dict[str, Tensor]:
        state = {name: tensor for name, tensor in self.state_dict().items() if name.startswith(("critic", "value"))}
        return state | dict(zip(("critic.weight", "critic.bias"), self.critic.written_out(), strict=True))

    @torch.no_grad()
    def take(self, network: Network) -> None:
        """Start from a trained policy, and its critic if that fits: a new one's errors would shake the trunk."""
        device = self.value_scale.device
        if network.critic.keys() == self._critic_state().keys():
            state = self._critic_state()
            for name, tensor in state.items():
                tensor.copy_(torch.tensor(network.critic[name]).reshape(tensor.shape))
            self.critic.take(state["critic.weight"], state["critic.bias"])
        if self.log_std is not None and network.spread is not None:
            self.log_std.copy_(torch.tensor(network.spread).log())
        if network.own_trunk:
            self._take_own_trunk(network.own_trunk)
        for layer, (weight, bias) in zip(self._actor_layers(), network.layers, strict=True):
            layer.take(torch.tensor(weight, device=device), torch.tensor(bias, device=device))

    def _take_own_trunk(self, trunk: OwnTrunk) -> None:
        try:
            self.trunk.load_state_dict({name: torch.tensor(array) for name, array in trunk.weights.items()})
        except RuntimeError:
            raise UserError(
                f"the starting policy has other layers than the network {self.config.train.network}; "
                "use the network that it was trained with, or set train.start_from to `nothing`"
            ) from None

    @torch.no_grad()
    def export(self, config: Config | None = None) -> Network:
        """`config` has the reward weights and the discount of now, where they have changed."""
        config = config or self.config
        written_out = [layer.written_out() for layer in self._actor_layers()]
        layers = [(_as_array(weight), _as_array(bias)) for weight, bias in written_out]
        menu = self.menu if self.uses_menu else None
        critic = {name: _as_array(tensor) for name, tensor in self._critic_state().items()}
        own_trunk = export_trunk(self.trunk, observation_size(config.policy)) if config.train.network else None
        spread = None if self.log_std is None else _as_array(self.log_std.exp())
        return Network(
            config.policy, config.robot, config.train.activation, layers, menu, critic, TrainedWith.of(config),
            own_trunk, spread,
        )  # fmt: skip


def _as_array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy().copy()
