"""The exported policy: one safetensors file, run with numpy alone."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from sweeper_rl.config.schema import Config, Policy, Reward, Robot
from sweeper_rl.core.tensor_file import TensorFormat
from sweeper_rl.core.types import Floats
from sweeper_rl.errors import UserError
from sweeper_rl.task.observation import layout, observation_size

POLICY = TensorFormat("policy", 2, "give the policy.safetensors of a run of `sweeper train`")
CRITIC = "critic/"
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
        reward = config.reward if train.algo == "ppo" else None  # GRPO's critic gives a rate, and not a return
        return cls(mirrored=is_mirrored(config), any_base=train.bases > 0, reward=reward, discount=train.discount)


def is_mirrored(config: Config) -> bool:
    """Whether the config's network can treat left and right alike, and is meant to."""
    policy, train = config.policy, config.train
    has_twins = train.shared_trunk and not any(width % 2 for width in train.hidden)
    is_even_handed = train.mirrored and not config.task.terms  # a term of the user's may favour one side
    return is_even_handed and has_twins and policy.observation == "fine" and policy.actions == "menu"


@dataclass(frozen=True, eq=False)
class Network:
    settings: Policy
    robot: Robot  # the one it was trained for
    activation: str
    layers: list[tuple[Floats, Floats]]  # [outputs, inputs] weights and their biases
    menu: Floats | None  # [output, 2] actions; None where the outputs are the action
    critic: dict[str, Floats] = field(default_factory=dict)  # for the guided search, and for fine-tuning
    trained_with: TrainedWith = field(default_factory=TrainedWith)

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(bias) for _, bias in self.layers[:-1])

    @property
    def can_guide(self) -> bool:
        """Whether it has what a search needs: a menu, and a critic on its own features whose rewards are known."""
        has_critic = "critic.weight" in self.critic and not any(name.startswith("critic_trunk") for name in self.critic)
        return self.menu is not None and has_critic and self.trained_with.reward is not None

    def _features(self, observations: Floats) -> Floats:
        values = np.asarray(observations)
        if values.shape[-1:] != self.layers[0][0].shape[1:]:
            raise ValueError(
                f"this policy takes the observation `{self.settings.observation}`, of {self.layers[0][0].shape[1]} "
                f"numbers, and not {values.shape[-1]}; the -v1 environments give `fine`, and the -v0 ones give `map`"
            )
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


def save_policy(network: Network, path: Path) -> None:
    tensors = {} if network.menu is None else {"menu": network.menu}
    for k, (weight, bias) in enumerate(network.layers):
        tensors |= {f"weight.{k}": weight, f"bias.{k}": bias}
    tensors |= {CRITIC + name: array for name, array in network.critic.items()}
    metadata = {
        "policy": network.settings.model_dump_json(),
        "robot": network.robot.model_dump_json(),
        "training": network.trained_with.model_dump_json(),
        "activation": network.activation,
        "observation": json.dumps(layout(network.settings)),
    }
    POLICY.write(path, tensors, metadata)


def load_policy(path: str | Path) -> Network:
    """Read a policy file, refusing one that is damaged or made for another observation."""
    path = Path(path).expanduser()
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise UserError(f"policy {path} is over {MAX_BYTES // 10**6} MB; {POLICY.remedy}")
    with POLICY.reading(path) as (tensors, metadata):
        depth = sum(name.startswith("weight.") for name in tensors)
        network = Network(
            settings=Policy.model_validate_json(metadata["policy"]),
            robot=Robot.model_validate_json(metadata["robot"]),
            activation=metadata["activation"],
            layers=[(tensors[f"weight.{k}"], tensors[f"bias.{k}"]) for k in range(depth)],
            menu=tensors.get("menu"),
            critic={name.removeprefix(CRITIC): array for name, array in tensors.items() if name.startswith(CRITIC)},
            trained_with=TrainedWith.model_validate_json(metadata.get("training", "{}")),
        )
        if list(_stored_layout(metadata).items()) != list(layout(network.settings).items()):
            raise UserError(f"policy {path} was made for another observation layout; train it again")
        _check_whole(network, tensors)
    return network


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
