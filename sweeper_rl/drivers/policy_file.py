"""The exported policy: one safetensors file, run with numpy alone."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sweeper_rl.config.schema import Policy, Robot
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


@dataclass(frozen=True, eq=False)
class Network:
    settings: Policy
    robot: Robot  # the one it was trained for
    activation: str
    layers: list[tuple[Floats, Floats]]  # [outputs, inputs] weights and their biases
    menu: Floats | None  # [output, 2] actions; None where the outputs are the action
    critic: dict[str, Floats] = field(default_factory=dict)  # unused in driving; fine-tuning starts from it

    def _features(self, observations: Floats) -> Floats:
        values = observations
        for weight, bias in self.layers[:-1]:
            values = values @ weight.T + bias
            values = np.maximum(values, 0) if self.activation == "relu" else np.tanh(values)
        return values

    def outputs(self, observations: Floats) -> Floats:
        """[..., output] for [..., feature]: the menu's logits, or the action before it is clipped."""
        weight, bias = self.layers[-1]
        return np.asarray(self._features(observations) @ weight.T + bias)

    def values(self, observations: Floats) -> Floats:
        """The expected returns, by a critic that shares the hidden layers."""
        scaled = self._features(observations) @ self.critic["critic.weight"][0] + self.critic["critic.bias"]
        return np.asarray(scaled * self.critic["value_scale"] + self.critic["value_shift"])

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
