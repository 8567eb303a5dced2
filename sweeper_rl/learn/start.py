"""The trained policy, if any, that a run starts from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.catalogue import PRETRAINED, load_driver
from sweeper_rl.drivers.policy_file import Network, is_mirrored, load_policy
from sweeper_rl.errors import UserError
from sweeper_rl.task.observation import layout, observation_size

SHAPE = "train.hidden", "policy.observation", "train.mirrored"  # keys that a starting policy may decide


class Start(NamedTuple):
    config: Config  # with the network's shape
    network: Network | None


def starting_point(config: Config) -> Start:
    """By `train.start_from`. Where the config keeps the default observation or widths, it takes the network's."""
    train = config.train
    particular = (train.map or config.robot != Config().robot) and not train.is_offline
    name = {"auto": "pretrained" if particular else "nothing"}.get(train.start_from, train.start_from)
    if name == "nothing":
        return Start(config, None)
    if name in ("pretrained", "guided") and config.policy.observation == "map":
        network: Network | None = load_policy(PRETRAINED)
    else:
        network = load_driver(name).network
    if not network:
        raise UserError(f"training cannot start from {name}; set train.start_from to a policy file or `pretrained`")
    if config.policy.is_fine and network.settings.observation == "fine" and not network.own_trunk:
        network = _widened(network, config.policy.observation)
    shaped = _shaped_like(config, network)
    if _fits(shaped, network):
        return Start(shaped, network)
    if train.start_from == "auto":
        return Start(config, None)
    if network.own_trunk and not train.network:
        raise UserError(f"policy {name} has its author's own layers; give the --train.network that it was trained with")
    raise UserError(
        f"policy {name} has another observation or network (hidden {list(network.hidden)}) than this config; "
        "use the config that trained it, or set train.start_from to `nothing`"
    )


def _widened(network: Network, observation: str) -> Network:
    """The same policy for an observation that adds to `fine`. The further inputs come last and get no weight yet."""
    settings = network.settings.model_copy(update={"observation": observation})
    weight, bias = network.layers[0]
    widened = np.pad(weight, ((0, 0), (0, observation_size(settings) - weight.shape[1])))
    return replace(network, settings=settings, layers=[(widened, bias), *network.layers[1:]])


def _shaped_like(config: Config, network: Network) -> Config:
    defaults = Config()
    changes: dict[str, object] = {}
    if config.train.hidden == defaults.train.hidden and network.hidden:
        changes["train.hidden"] = network.hidden
    if config.policy.observation == defaults.policy.observation and network.settings.observation == "map":
        changes["policy.observation"] = "map"
    if is_mirrored(changed(config, changes)) and not network.trained_with.mirrored:
        changes["train.mirrored"] = False
    return changed(config, changes)


def _fits(config: Config, network: Network) -> bool:
    train, settings = config.train, network.settings
    if (layout(config.policy), config.policy.actions) != (layout(settings), settings.actions):
        return False
    if train.network or network.own_trunk:  # the layers themselves are compared as they are loaded
        return bool(train.network and network.own_trunk)
    return (train.activation, train.hidden) == (network.activation, network.hidden)
