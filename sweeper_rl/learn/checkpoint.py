"""A checkpoint: all that a run needs to carry on as if it had never stopped."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch

from sweeper_rl.config.schema import Config
from sweeper_rl.core.tensor_file import TensorFormat
from sweeper_rl.learn.learner import Learner

CHECKPOINT = TensorFormat("checkpoint", 1, "restore it, or start a new run")


@dataclass
class Counters:
    iteration: int = 0
    seconds: float = 0.0
    steps: int = 0
    decisions: int = 0
    episodes: int = 0
    tuning: bool = False  # the run began from a trained policy

    def figures(self) -> dict[str, float]:
        return {name: value for name, value in asdict(self).items() if name != "tuning"}


def _tensors(learner: Learner) -> dict[str, torch.Tensor]:
    """Each shares its memory with the learner."""
    tensors = {f"model.{name}": value for name, value in learner.model.state_dict().items()}
    tensors |= {f"optimizer.{name}": value for name, value in learner.optimizer.tensors().items()}
    return tensors | {name: torch.from_numpy(array.view(np.uint8)) for name, array in learner.arrays().items()}


def save_checkpoint(path: Path, config: Config, counters: Counters, learner: Learner) -> None:
    tensors = _tensors(learner) | {"random": learner.generator.get_state()}
    metadata = {"config": config.model_dump_json(), "counters": json.dumps(asdict(counters))}
    CHECKPOINT.write(path, {name: tensor.cpu().numpy() for name, tensor in tensors.items()}, metadata)


def read_header(path: Path) -> tuple[Config, Counters]:
    with CHECKPOINT.reading(path) as (_, metadata):
        return Config.model_validate_json(metadata["config"]), Counters(**json.loads(metadata["counters"]))


def restore(path: Path, learner: Learner) -> None:
    with CHECKPOINT.reading(path) as (saved, _):
        for name, tensor in _tensors(learner).items():
            tensor.copy_(torch.from_numpy(saved[name]).reshape(tensor.shape))
        learner.generator.set_state(torch.from_numpy(saved["random"]))
