"""A checkpoint: all that a run needs to carry on as if it had never stopped.

Every array is stored under its name, and every field of a record array under its own: `env.jobs.swept`,
`optimizer.actor.weight.exp_avg`. Adding a field or an array therefore needs no new version. Where an older file
lacks it, it is zero, unless `DEFAULTS` says otherwise. Renaming, removing or reshaping one needs a migration.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.load import changed, flatten
from sweeper_rl.config.older import implied_keys
from sweeper_rl.config.schema import Config
from sweeper_rl.core.tensor_file import TensorFormat
from sweeper_rl.core.types import Array
from sweeper_rl.errors import UserError
from sweeper_rl.runs import checkpoint_v1

CHECKPOINT = TensorFormat("checkpoint", 2, "restore it, or start a new run")

# By stored name, the value of what an older checkpoint lacks, where zero would be wrong: {"env.bodies.grip": 1.0}.
DEFAULTS: dict[str, float] = {}
# No default can stand in for a trained weight, or for the random generator's state.
REQUIRED_PREFIXES = "model.", "random"


@dataclass
class Counters:
    iteration: int = 0
    seconds: float = 0.0
    steps: int = 0
    decisions: int = 0
    episodes: int = 0
    tuning: bool = False  # the run began from a trained policy
    check_score: float | None = None  # from `train.check_at` on

    def figures(self) -> dict[str, float]:
        return {name: value for name, value in asdict(self).items() if name not in ("tuning", "check_score")}


class Header(NamedTuple):
    config: Config
    counters: Counters


def save_checkpoint(path: Path, header: Header, state: Mapping[str, Array]) -> None:
    metadata = {"config": header.config.model_dump_json(), "counters": json.dumps(asdict(header.counters))}
    CHECKPOINT.write(path, _by_field(state), metadata)


def read_header(path: Path) -> Header:
    with CHECKPOINT.reading(path) as (_, metadata):
        config = Config.model_validate_json(metadata["config"])
        config = changed(config, implied_keys(flatten(json.loads(metadata["config"]))))
        return Header(config, Counters(**json.loads(metadata["counters"])))


def read_state(path: Path, like: Mapping[str, Array]) -> dict[str, Array]:
    """The stored state, as new arrays with the names, shapes and record types of `like`."""
    state = {name: np.zeros(array.shape, array.dtype) for name, array in like.items()}
    fields = _by_field(state)
    with CHECKPOINT.reading(path) as (stored, metadata):
        if float(metadata["version"]) == 1:
            stored = _by_field(checkpoint_v1.migrate(stored, metadata))
        unknown = sorted(stored.keys() - fields.keys())
        if unknown:  # dropping it would quietly change the run
            raise UserError(f"checkpoint {path} holds {unknown[0]}, which this sweeper_rl does not know; upgrade it")
        for name, field in fields.items():
            if name not in stored:
                field[...] = _default(name)
            elif stored[name].shape == field.shape:
                np.copyto(field, stored[name])
            else:
                raise ValueError(f"{name} has the shape {stored[name].shape}, not {field.shape}")
    return state


def _default(name: str) -> float:
    if name.startswith(REQUIRED_PREFIXES):
        raise ValueError(f"it lacks {name}")
    return DEFAULTS.get(name, 0)


def _by_field(state: Mapping[str, Array]) -> dict[str, Array]:
    """The same memory, with each record array split into a plain array for each of its fields."""
    fields: dict[str, Array] = {}
    for name, array in state.items():
        if array.dtype.names:
            fields |= _by_field({f"{name}.{field}": array[field] for field in array.dtype.names})
        else:
            fields[name] = array
    return fields
