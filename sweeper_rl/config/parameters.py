"""The config keys among ROS parameters, which a node is given or `ros2 param dump` wrote."""

import logging
from collections.abc import Mapping
from typing import Any

from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError

MARK = "ros__parameters."
ROOMS = "job.rooms"
POLICY_NODE = {  # parameters that look like keys, and are not
    "policy.path": ("pretrained", "the file for ~/load and ~/save; or pretrained, guided, team, planner or random"),
    "train.out": ("", "the run folder; runs/DATE-TIME if empty"),
    "train.resume": (False, "~/start_training carries on from the checkpoint in train.out"),
}


def is_key(name: str) -> bool:
    """Also true of a misspelt key, so that it gets refused."""
    section, dot, _ = name.lower().partition(".")
    return bool(dot) and section in Config.model_fields and name.lower() not in (*POLICY_NODE, ROOMS)


def from_parameter_file(flat: Mapping[str, Any], source: str) -> dict[str, Any]:
    """The keys of all its nodes. Any other file's are returned as they are."""
    if not any(MARK in name for name in flat):
        return dict(flat)
    found: dict[str, Any] = {}
    others = []
    for whole, value in flat.items():
        _, _, name = whole.rpartition(MARK)
        if not is_key(name):
            if value != "":
                others.append(name)
        elif found.setdefault(name, value) != value:
            raise UserError(f"{source} gives its nodes different values of {name}; keep one")
    if others:
        logging.warning(f"{source}: not config keys, and so left out: {', '.join(dict.fromkeys(others))}")
    return found
