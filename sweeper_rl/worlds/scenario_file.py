"""Scenario files."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, read_yaml
from sweeper_rl.maps.entries import NOTHING, require_simple
from sweeper_rl.maps.floor import require_small_enough
from sweeper_rl.maps.mapfile import load_map, save_map
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.scenario import Carry, Mover, Obstacle, Scenario

SCENARIO_VERSION = 1
TRUE_MAP = "true_map.yaml"  # beside a saved scenario
FOR_EVER = ".inf", "inf"
ENTRIES: dict[str, Any] = {"obstacles": Obstacle, "movers": Mover, "carry": Carry}
POINT_LISTS = {"polygon": "three or more", "drops": "three or more", "path": "one or more"}


def load_scenario(path: str | Path) -> Scenario:
    """Whether it suits a map and a robot is for `scenario_fit.py` to say."""
    path = Path(path).expanduser()
    content = _without_blanks(read_yaml(path, "scenario"))
    if "version" not in content:
        raise UserError(f"scenario {path} has no version; add the line `version: {SCENARIO_VERSION}`")
    check_version(content.pop("version"), SCENARIO_VERSION, path)
    try:
        if "true_map" in content:
            content["true_map"] = _true_map(content["true_map"], path.parent)
        scenario = Scenario.model_validate(content)
        for name, obstacle in scenario.obstacles.items():
            require_simple(obstacle.polygon, f"obstacles.{name}")
        for name, polygon in scenario.drops.items():
            require_simple(polygon, f"drops.{name}")
    except ValidationError as error:
        raise UserError(f"scenario {path}: {_explain(error.errors())}") from None
    except UserError as error:
        raise UserError(f"scenario {path}: {error}") from None
    return scenario


def save_scenario(scenario: Scenario, path: Path) -> None:
    """Its true map, if it has one, goes beside it."""
    content: dict[str, Any] = {"version": SCENARIO_VERSION}
    if scenario.true_map:
        save_map(scenario.true_map, path.with_name(TRUE_MAP))
        content["true_map"] = TRUE_MAP
    # Every value is spelt out, so that the file means the same whatever the defaults are.
    entries = scenario.model_dump(mode="json", by_alias=True, exclude={"true_map"}, exclude_none=True)
    content |= {key: value for key, value in entries.items() if value != {}}
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)
    path.write_text(text, encoding="utf-8")


def _without_blanks(content: dict[str, Any]) -> dict[str, Any]:
    """A heading whose entries are all commented out says nothing, and nor does an `until` that never comes."""
    obstacles = content.get("obstacles")
    for obstacle in obstacles.values() if isinstance(obstacles, dict) else ():
        if isinstance(obstacle, dict) and _is_one_of(obstacle.get("until"), NOTHING + FOR_EVER):
            del obstacle["until"]
    return {
        key: value
        for key, value in content.items()
        if not (key in Scenario.model_fields and _is_one_of(value, NOTHING))
    }


def _is_one_of(value: object, words: tuple[str, ...]) -> bool:
    return isinstance(value, str) and value.lower() in words


def _true_map(name: object, folder: Path) -> Scene:
    if not isinstance(name, str):
        raise UserError("true_map should be a path; name a ROS map's YAML")
    try:
        scene = load_map(folder / Path(name).expanduser())
        require_small_enough(scene)
    except UserError as error:
        raise UserError(f"true_map: {error}") from None
    return scene


def _explain(errors: list[ErrorDetails]) -> str:
    """A misspelt key also leaves a key missing, so it is named first."""
    unknown = [error for error in errors if error["type"] == "extra_forbidden"]
    error = (unknown or errors)[0]
    names = [part for part in error["loc"] if isinstance(part, str)]
    entry = ".".join(names)
    if unknown:
        model = ENTRIES[names[0]] if len(names) > 1 else Scenario
        known = [field.alias or name for name, field in model.model_fields.items()]
        return f"unknown key {entry}; use one of: {', '.join(known)}"
    if error["type"] == "missing" and isinstance(error["loc"][-1], str):
        return f"{entry} is missing; add it"
    if error["type"] == "too_long" and isinstance(error["loc"][-1], str) and entry != "carry.to":
        return f"{entry} has over {error['ctx']['max_length']} entries; leave some out"
    if entry == "carry.to":
        return f"{entry} should be [x, y, yaw], three finite numbers; correct it"
    if count := POINT_LISTS.get(names[0] if len(names) == 2 else names[-1] if len(names) == 3 else ""):
        return f"{entry} should be a list of {count} [x, y], in metres; correct it"
    if error["type"] in ("dict_type", "model_type"):
        return f"{entry} should hold `key: value` pairs; write it so"
    reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ").split(", unable to")[0]
    return f"{entry}: {reason}; correct it"
