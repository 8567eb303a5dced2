"""Version 1 of the checkpoint, which stored arrays as raw bytes and the optimiser's state by position.

The layouts here are release 1.0.0's. They describe files that exist, so they never follow the live records.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sweeper_rl.core.types import Array


def _fields(kind: str, names: str) -> list[tuple[str, str]]:
    return [(name, kind) for name in names.split()]


def _record(*fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


BODY = _record(
    ("random", "u8"),
    ("site", "i8"),
    *_fields("f8", "t x y yaw charge gyro_bias left_gain right_gain delay follow accel turn_accel friction"),
    *_fields("f8", "track speed_gain turn_gain ramped_speed ramped_turn left right left_ground right_ground"),
    ("pose_error", "f8"),
    ("misplaced", "f8", (3,)),
    ("commands", "f8", (12, 2)),
    *_fields("i8", "litter_total litter_left"),
    ("litter", "f8", (32, 2)),
)
FRAME = _record(
    *_fields("f8", "t x y yaw from_x from_y from_yaw"),
    *_fields("f4", "speed turn gyro battery"),
    ("bumper", "?"),
    *_fields("i2", "litter_total seen engaged removed"),
    ("ranges", "f4", (32,)),
    ("hits", "f4", (32, 2)),
    ("seen_at", "f4", (32, 2)),
    ("engaged_at", "f4", (32, 2)),
    ("removed_at", "f4", (32, 2)),
)
JOB = _record(
    *_fields("i8", "site max_steps floor swept steps contacts removed steps_to_90 litter_total streak lingered known"),
    *_fields("f8", "path linger_x linger_y"),
    *_fields("?", "finished timed_out"),
    ("pieces", "f8", (32, 5)),
)
ROUTE = _record(
    *_fields("i8", "target count at depth replan_at known"),
    *_fields("f8", "worth length heading_x heading_y far_x far_y"),
    ("tiles", "i4", (64,)),
)
ROLLOUT = _record(
    *_fields("i4", "number group age horizon idle reason"),
    *_fields("f4", "steps earned latest value surprise events dither"),
    ("rewards", "f4", (8,)),
    ("costs", "f4", (8,)),
    *_fields("?", "spared good"),
)
LAST_BATCH = _record(
    *_fields("f8", "reward reward_spread cost critic_error bottom"),
    *_fields("i8", "batches taught"),
)

# What each array of bytes held. A run in PyBullet or ROS has only some of them.
TYPES: dict[str, DTypeLike] = {
    "shortened": "?",
    "rollouts": ROLLOUT,
    "last_batch": LAST_BATCH,
    "env.drawn": "i8",
    "env.active": "?",
    "env.bodies": BODY,
    "env.frames": FRAME,
    "env.jobs": JOB,
    "env.routes": ROUTE,
    "env.observations": "f4",
    "env.views": FRAME,
    "env.bits": "u8",
    "env.left": "u1",
    "env.around": "i2",
    "env.work": "i2",
}


def migrate(stored: Mapping[str, Array], metadata: Mapping[str, str]) -> dict[str, Array]:
    """The same state with version 2's names and types."""
    state = {name: array for name, array in stored.items() if not name.startswith("optimizer.")}
    for name in state.keys() & TYPES.keys():
        state[name] = state[name].view(TYPES[name])
    return state | _optimizer_state(stored, json.loads(metadata["config"])["train"])


def _optimizer_state(stored: Mapping[str, Array], train: Mapping[str, Any]) -> dict[str, Array]:
    """Adam's parameters were numbered in the model's order, and Muon's were stacked by shape."""
    adam: list[str] = []
    muon: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for name in _parameter_names(stored, depth=len(train["hidden"])):
        if train["optimizer"] == "muon" and "trunk" in name and name.endswith(".weight"):
            muon[stored[f"model.{name}"].shape].append(name)
        else:
            adam.append(name)

    state = {}
    for number, name in enumerate(adam):
        for moment in ("exp_avg", "exp_avg_sq", "step"):
            state[f"optimizer.{name}.{moment}"] = stored[f"optimizer.adam.{number}.{moment}"]
    for number, names in enumerate(muon.values()):
        for name, momentum in zip(names, stored[f"optimizer.muon.{number}"], strict=True):
            state[f"optimizer.{name}.momentum"] = momentum
    return state


def _parameter_names(stored: Mapping[str, Array], depth: int) -> list[str]:
    """In the order in which torch listed them. A trunk's odd-numbered modules are its activations."""
    hidden = [f"{trunk}.{2 * layer}" for trunk in ("trunk", "critic_trunk") for layer in range(depth)]
    names = ["log_std"]
    for layer in [*hidden, "actor", "critic"]:
        names += [f"{layer}.weight", f"{layer}.bias"]
    return [name for name in names if f"model.{name}" in stored]
