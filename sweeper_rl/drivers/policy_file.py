"""The exported policy: one safetensors file, run with numpy alone unless its hidden layers are the user's own."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from sweeper_rl.config.schema import Config, Policy, Reward, Robot
from sweeper_rl.core.onnx_graph import OnnxGraph
from sweeper_rl.core.tensor_file import TensorFormat
from sweeper_rl.core.types import Array, Floats
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version
from sweeper_rl.task.observation import layout, observation_size

POLICY = TensorFormat("policy", 2, "give the policy.safetensors of a run of `sweeper train`")
CRITIC = "critic/"
TRUNK_MODEL, TRUNK_WEIGHT = "trunk.onnx", "trunk/"
MAX_BYTES = 500_000_000

# Version 1 gave one name to several parts of the observation. The numbers and their order were the same.
VERSION_1_GROUPS = {
    "speed_turn_veer": {"speed": 1, "turn": 1, "veer": 1},
    "coverage_area_litter_left": {"coverage_left": 1, "area_left": 1, "litter_known": 1},
    "litter_direction_nearness": {
        "litter_1_direction": 2,
        "litter_1_nearness": 1,
        "litter_2_direction": 2,
        "litter_2_nearness": 1,
        "litter_3_direction": 2,
        "litter_3_nearness": 1,
    },
    "route_near_far_length_worth_lingered": {
        "route_near_direction": 2,
        "route_far_direction": 2,
        "route_length": 1,
        "route_worth": 1,
        "lingered": 1,
    },
    "speed_turn_gyro_battery": {"speed": 1, "turn": 1, "gyro": 1, "battery": 1},
    "litter_bearing_distance": {
        "litter_1_bearing": 1,
        "litter_1_distance": 1,
        "litter_2_bearing": 1,
        "litter_2_distance": 1,
        "litter_3_bearing": 1,
        "litter_3_distance": 1,
    },
}


class TrainedWith(BaseModel):
    """What else a user of a network has to know of its training. The defaults hold for files that do not say."""

    mirrored: bool = False
    any_base: bool = False  # it was trained on drawn bases too
    reward: Reward | None = None  # the critic's values are in these weights
    discount: float = 0.0

    @classmethod
    def of(cls, config: Config) -> "TrainedWith":
        train = config.train
        reward = config.reward if train.algo in ("ppo", "iql") else None  # the others' critics give no return
        return cls(mirrored=is_mirrored(config), any_base=train.bases > 0, reward=reward, discount=train.discount)


def is_mirrored(config: Config) -> bool:
    """Whether the config's network can treat left and right alike, and is meant to."""
    policy, train = config.policy, config.train
    has_twins = train.shared_trunk and not train.network and not any(width % 2 for width in train.hidden)
    is_even_handed = train.mirrored and not config.task.terms  # a term of the user's may favour one side
    return is_even_handed and has_twins and policy.is_fine and policy.actions == "menu"


class MadeFor(NamedTuple):
    """What a network brings to the config. A `Network` has the same fields."""

    settings: Policy
    robot: Robot
    trained_with: TrainedWith


@dataclass(frozen=True, eq=False)
class OwnTrunk:
    """The user's own hidden layers."""

    model: bytes  # as ONNX, to drive with
    weights: dict[str, Array]  # by torch's names, for fine-tuning

    @cached_property
    def graph(self) -> OnnxGraph:
        return OnnxGraph(self.model)


@dataclass(frozen=True, eq=False)
class Network:
    settings: Policy
    robot: Robot  # the one it was trained for
    activation: str
    layers: list[tuple[Floats, Floats]]  # [outputs, inputs] weights and their biases
    menu: Floats | None  # [output, 2] actions; None where the outputs are the action
    critic: dict[str, Floats] = field(default_factory=dict)  # for the guided search, and for fine-tuning
    trained_with: TrainedWith = field(default_factory=TrainedWith)
    own_trunk: OwnTrunk | None = None  # with it, `layers` holds only the last
    spread: Floats | None = None  # [2] standard deviations of the actions in training, where there is no menu

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(bias) for _, bias in self.layers[:-1])

    @property
    def can_guide(self) -> bool:
        """Whether it has what a search needs: a menu, and a critic on its own features whose rewards are known."""
        has_critic = "critic.weight" in self.critic and not any(name.startswith("critic_trunk") for name in self.critic)
        return self.menu is not None and has_critic and self.trained_with.reward is not None

    @cached_property
    def _inputs(self) -> int:
        return observation_size(self.settings) if self.own_trunk else int(self.layers[0][0].shape[1])

    def _features(self, observations: Floats) -> Floats:
        values = np.asarray(observations)
        if values.shape[-1:] != (self._inputs,):
            raise ValueError(
                f"this policy takes the observation `{self.settings.observation}`, of {self._inputs} "
                f"numbers, and not {values.shape[-1]}; the -v1 environments give `fine`, and the -v0 ones give `map`"
            )
        if self.own_trunk:
            return self.own_trunk.graph(values.reshape(-1, self._inputs)).reshape(*values.shape[:-1], -1)
        for weight, bias in self.layers[:-1]:
            values = values @ weight.T + bias
            values = np.maximum(values, 0) if self.activation == "relu" else np.tanh(values)
        return values

    def outputs(self, observations: Floats) -> Floats:
        """[..., output] for [..., feature]: the menu's logits, or the action before it is clipped."""
        weight, bias = self.layers[-1]
        return np.asarray(self._features(observations) @ weight.T + bias)

    def outputs_and_values(self, observations: Floats) -> tuple[Floats, Floats]:
        """The values are expected returns, by a critic that shares the hidden layers."""
        features = self._features(observations)
        weight, bias = self.layers[-1]
        scaled = features @ self.critic["critic.weight"][0] + self.critic["critic.bias"]
        return features @ weight.T + bias, scaled * self.critic["value_scale"] + self.critic["value_shift"]

    def values(self, observations: Floats) -> Floats:
        return self.outputs_and_values(observations)[1]

    def act(self, observations: Floats) -> Floats:
        """The most likely action for each observation: [..., 2], each from -1 to 1."""
        outputs = self.outputs(observations)
        if self.menu is None:
            return np.clip(outputs, -1, 1)
        return np.asarray(self.menu[outputs.argmax(axis=-1)])

    def draw(self, observations: Floats, random: np.random.Generator) -> Floats:
        """As `act`, but at random, as in training."""
        outputs = self.outputs(observations)
        if self.menu is not None:
            return np.asarray(self.menu[(outputs + random.gumbel(size=outputs.shape)).argmax(axis=-1)])
        spread = 0.0 if self.spread is None else self.spread
        return np.asarray(np.clip(random.normal(outputs, spread), -1, 1))


def save_policy(network: Network, path: Path) -> None:
    tensors = {} if network.menu is None else {"menu": network.menu}
    if network.spread is not None:
        tensors["spread"] = network.spread
    for k, (weight, bias) in enumerate(network.layers):
        tensors |= {f"weight.{k}": weight, f"bias.{k}": bias}
    tensors |= {CRITIC + name: array for name, array in network.critic.items()}
    if trunk := network.own_trunk:
        tensors |= {TRUNK_WEIGHT + name: array for name, array in trunk.weights.items()}
        tensors[TRUNK_MODEL] = np.frombuffer(trunk.model, np.uint8)
    POLICY.write(path, tensors, describing_metadata(network))


def describing_metadata(network: Network) -> dict[str, str]:
    return {
        "policy": network.settings.model_dump_json(),
        "robot": network.robot.model_dump_json(),
        "training": network.trained_with.model_dump_json(),
        "activation": network.activation,
        "observation": json.dumps(layout(network.settings)),
    }


def load_policy(path: str | Path) -> Network:
    """Read a policy file, refusing one that is damaged or made for another observation."""
    path = Path(path).expanduser()
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UserError(f"policy {path} is over {MAX_BYTES // 10**6} MB; {POLICY.remedy}")
    with POLICY.reading(path) as (tensors, metadata):
        depth = sum(name.startswith("weight.") for name in tensors)
        made_for = _made_for(metadata, path)
        has_own_trunk = TRUNK_MODEL in tensors
        network = Network(
            settings=made_for.settings,
            robot=made_for.robot,
            activation=metadata["activation"],
            layers=[(tensors[f"weight.{k}"], tensors[f"bias.{k}"]) for k in range(depth)],
            menu=tensors.get("menu"),
            spread=tensors.get("spread"),
            critic=_under(CRITIC, tensors),
            trained_with=made_for.trained_with,
            own_trunk=OwnTrunk(tensors[TRUNK_MODEL].tobytes(), _under(TRUNK_WEIGHT, tensors))
            if has_own_trunk
            else None,
        )
        _check_whole(network, tensors)
    return network


def _under(prefix: str, tensors: dict[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in tensors.items() if name.startswith(prefix)}


def read_made_for(metadata: dict[str, str], path: Path) -> MadeFor | None:
    """From an ONNX file's metadata. None for one that `sweeper export` did not write."""
    if metadata.get("kind") != POLICY.kind:
        return None
    check_version(metadata.get("version"), POLICY.version, path)
    try:
        return _made_for(metadata, path)
    except UserError:
        raise
    except (ValueError, KeyError, AttributeError):
        raise UserError(f"the metadata of policy {path} is damaged; export it again") from None


def _made_for(metadata: dict[str, str], path: Path) -> MadeFor:
    settings = Policy.model_validate_json(metadata["policy"])
    if list(_stored_layout(metadata).items()) != list(layout(settings).items()):
        raise UserError(f"policy {path} was made for another observation layout; train it again")
    trained_with = TrainedWith.model_validate_json(metadata.get("training", "{}"))
    return MadeFor(settings, Robot.model_validate_json(metadata["robot"]), trained_with)


def _stored_layout(metadata: dict[str, str]) -> dict[str, int]:
    """The size of each part of the observation that the file was made for, by today's names."""
    stored: dict[str, int] = json.loads(metadata["observation"])
    if float(metadata["version"]) > 1:
        return stored
    sizes: dict[str, int] = {}
    for name, size in stored.items():
        group = VERSION_1_GROUPS.get(name)
        if group and sum(group.values()) == size:
            sizes |= group
        else:
            sizes[name] = size
    return sizes


def _check_whole(network: Network, tensors: dict[str, Floats]) -> None:
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise ValueError("a weight is not finite")
    outputs = network.outputs(np.zeros(observation_size(network.settings), np.float32))
    if network.menu is None:
        gives_actions = outputs.shape == (2,)
    else:
        gives_actions = network.menu.shape == (len(outputs), 2)
    if not gives_actions:
        raise ValueError("its outputs are not actions")
