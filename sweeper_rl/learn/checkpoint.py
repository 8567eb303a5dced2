"""A checkpoint: one safetensors file, replaced whole or not at all. Loading it never runs code from it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, replacing
from sweeper_rl.learn.learner import Learner

CHECKPOINT_VERSION = 1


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


def save_checkpoint(path: Path, config: Config, counters: Counters, learner: Learner) -> None:
    tensors = {f"model.{name}": value for name, value in learner.model.state_dict().items()}
    tensors |= {f"optimizer.{name}": value for name, value in learner.optimizer.tensors().items()}
    tensors |= {name: torch.from_numpy(array.view(np.uint8)) for name, array in learner.arrays().items()}
    tensors["random"] = learner.generator.get_state()
    metadata = {
        "version": str(CHECKPOINT_VERSION),
        "config": config.model_dump_json(),
        "counters": json.dumps(asdict(counters)),
    }
    with replacing(path) as scratch:
        scratch.write_bytes(save({name: value.cpu().contiguous() for name, value in tensors.items()}, metadata))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"checkpoint {path} is damaged ({error!s:.80}); restore it, or start a new run") from None


def read_header(path: Path) -> tuple[Config, Counters]:
    with _reading(path), safe_open(path, "pt") as file:
        metadata = file.metadata()
        check_version(metadata["version"], CHECKPOINT_VERSION, path)
        return Config.model_validate_json(metadata["config"]), Counters(**json.loads(metadata["counters"]))


def restore(path: Path, learner: Learner) -> None:
    with _reading(path):
        tensors = load_file(path)
        learner.model.load_state_dict({name: tensors[f"model.{name}"] for name in learner.model.state_dict()})
        for name, tensor in learner.optimizer.tensors().items():
            tensor.copy_(tensors[f"optimizer.{name}"])
        learner.generator.set_state(tensors["random"])
        for name, array in learner.arrays().items():
            array.view(np.uint8)[...] = tensors[name].numpy()
