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

POLICY = TensorFormat("policy", 1, "give the policy.safetensors of a run of `sweeper train`")
CRITIC = "critic/"
MAX_BYTES = 500_000_000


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
        weight, bias = self.layers[-1]
        return np.asarray(self._features(observations) @ weight.T + bias)

    def values(self, observations: Floats) -> Floats:
        """The expected returns, by a critic that shares the hidden layers."""
        scaled = self._features(observations) @ self.critic["critic.weight"][0] + self.critic["critic.bias"]
        return np.asarray(scaled * self.critic["value_scale"] + self.critic["value_shift"])

    def act(self, observations: Floats) -> Floats:
        """The most likely action for each observation: [..., 2], each from -1 to 1."""
        outputs = self.outputs(observations)
        return np.clip(outputs, -1, 1) if self.menu is None else self.menu[outputs.argmax(axis=-1)]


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
        if list(json.loads(metadata["observation"]).items()) != list(layout(network.settings).items()):
            raise UserError(f"policy {path} was made for another observation layout; train it again")
        _check_whole(network, tensors)
    return network


def _check_whole(network: Network, tensors: dict[str, Floats]) -> None:
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise ValueError("a weight is not finite")
    outputs = network.outputs(np.zeros(observation_size(network.settings), np.float32))
    if outputs.shape != (2,) if network.menu is None else network.menu.shape != (len(outputs), 2):
        raise ValueError("its outputs are not actions")
