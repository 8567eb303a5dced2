"""Turning presets, files and dotted keys into a checked Config, and back."""

import difflib
import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from sweeper_rl.config.older import implied_keys, implies_map_observation
from sweeper_rl.config.parameters import from_parameter_file
from sweeper_rl.config.schema import CONFIG_VERSION, Config
from sweeper_rl.config.urdf_layer import with_geometry
from sweeper_rl.errors import UserError
from sweeper_rl.files import check_version, read_yaml, replacing, share

PATHS = "task.terms", "train.map", "base.urdf"
# Any other train.start_from is a path.
START_NAMES = "auto", "nothing", "pretrained", "guided", "team", "explorer", "planner", "random"
ALGORITHMS_PRESETS = {"grpo": "grpo_plain", "bc": "bc", "iql": "iql"}

log = logging.getLogger(__name__)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested sections as dotted keys. Files may use either form."""
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        leaves = flatten(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
        twice = flat.keys() & leaves.keys()
        if twice:
            raise UserError(f"{twice.pop()} is given twice; keep one")
        flat |= leaves
    return flat


def keys(config: Config) -> dict[str, Any]:
    return flatten(config.model_dump(mode="json"))


def changed(config: Config, changes: Mapping[str, Any], source: str = "") -> Config:
    """A copy with dotted keys replaced and everything checked again."""
    where = f"{source}: " if source else ""
    known = keys(config)
    tree = config.model_dump()
    has_own_terms = changes.get("task.terms", config.task.terms)  # whose weights the schema cannot know
    for name, value in changes.items():
        if name in tree and value == "":  # a heading whose keys are all commented out
            continue
        section, _, field = name.partition(".")
        if name not in known and not (section == "reward" and has_own_terms):
            raise UserError(f"{where}unknown key {name}; {_suggestion(name, list(known))}")
        tree[section][field] = value
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"][:2]))
        reason = first["msg"].removeprefix("Value error, ").removeprefix("Input ").split(", unable to")[0]
        given = f", but is {first['input']!r:.60}" if name in known or name in changes else ""
        raise UserError(where + f"{name} {reason}{given}; correct it".lstrip()) from None


def _suggestion(name: str, known: list[str]) -> str:
    close = [key for key in known if key.endswith(f".{name}")] or difflib.get_close_matches(name, known, 1)
    return f"did you mean {close[0]}?" if close else "`sweeper config` lists the keys"


def load_config(
    config: str | Path | None = None,
    robot: str | Path | None = None,
    changes: Mapping[str, Any] | None = None,
    base: Config | None = None,
) -> Config:
    """The defaults (or `base`), then a preset or file, then a robot profile or file, then dotted keys."""
    result = base or Config()
    layers = _config_layers(str(config)) if config else []
    if robot:
        layers.append((str(robot), robot_layer(robot)))
    layers.append(("", dict(changes or {})))
    if implies_map_observation({key for _, layer in layers for key in layer}) and result.policy.observation == "fine":
        result = changed(result, {"policy.observation": "map"})
    stated = {key: value for _, layer in layers for key, value in layer.items()}
    for source, layer in layers:
        located = _with_whole_paths(layer, Path(source).expanduser().parent)
        result = changed(result, with_geometry(located, stated, result.robot), source)
        if "train.steps" in layer and "train.minutes" not in layer and result.train.steps:
            result = changed(result, {"train.minutes": 0})
    return result


def preset_for(algo: str | None) -> str:
    """Where no config is named. PPO's learning rate and entropy bonus do not suit the others."""
    return ALGORITHMS_PRESETS.get((algo or "").strip().lower(), "")


def _config_layers(name: str) -> list[tuple[str, dict[str, Any]]]:
    """A preset or file, after the preset that it extends."""
    layer = _read(name, "presets", "config")
    layer |= implied_keys(layer)
    base = str(layer.pop("extends", "")).lower()
    if not base:
        return [(name, layer)]
    if base not in _shipped("presets"):
        raise UserError(f"{name} extends {base}, which is no preset; name one of: {', '.join(_shipped('presets'))}")
    return [*_config_layers(base), (name, layer)]


def _with_whole_paths(layer: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A path is relative to the file that names it, and a run may resume from another directory."""
    located = dict(layer)
    for key, name in layer.items():
        if key == "train.data" and name and isinstance(name, str | list | tuple):
            located[key] = [str(_whole_path(str(one), folder)) for one in ([name] if isinstance(name, str) else name)]
        elif not (isinstance(name, str) and name):
            continue
        elif key == "train.network" and ":" in name:
            file, _, function = name.rpartition(":")
            located[key] = f"{_whole_path(file, folder)}:{function}"
        elif key in PATHS:
            located[key] = str(_whole_path(name, folder))
        elif key == "train.start_from":
            located[key] = _starting_policy(name, folder)
    return located


def _whole_path(name: str, folder: Path) -> Path:
    return (folder / Path(name).expanduser()).resolve()


def _starting_policy(name: str, folder: Path) -> str:
    if name.lower() in START_NAMES:
        return name.lower()
    beside_file, from_here = _whole_path(name, folder), _whole_path(name, Path.cwd())
    if from_here.is_file() and not beside_file.exists():  # as files and sweeps of release 1.0.0 mean it
        log.warning(
            "train.start_from: there is no %s, so %s is used; write it relative to its file", beside_file, from_here
        )
        return str(from_here)
    return str(beside_file)


def robot_layer(robot: str | Path) -> dict[str, Any]:
    """The dotted keys that a profile, a robot file or a URDF sets."""
    if Path(robot).suffix.lower() in (".urdf", ".xacro"):
        return {"base.urdf": Path(robot).name}
    settings = _read(robot, "robots", "robot")
    return {k if "." in k or k in Config.model_fields else f"robot.{k}": value for k, value in settings.items()}


def _shipped(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(share("config", folder).glob("*.yaml"))}


def _read(name: str | Path, folder: str, kind: str) -> dict[str, Any]:
    shipped = _shipped(folder)
    path = shipped.get(str(name).lower(), Path(name).expanduser())
    if not path.exists():
        raise UserError(f"no {kind} {name}; give a YAML file or one of: {', '.join(shipped)}")
    tree = read_yaml(path, kind)
    check_version(tree.pop("version", CONFIG_VERSION), CONFIG_VERSION, path)
    return from_parameter_file(flatten(tree), str(path))


def to_yaml(config: Config, notes: Mapping[str, str] | None = None) -> str:
    """Every key with its meaning, or only the keys in `notes`, each with its note if it has one."""
    lines = [f"version: {CONFIG_VERSION}"]
    for title, section in config:
        shown = [(name, value) for name, value in section if notes is None or f"{title}.{name}" in notes]
        if shown:
            lines.append(f"{title}:")
        for name, value in shown:
            note = (notes or {}).get(f"{title}.{name}") or section.meaning(name)
            lines.append(f"  {name}: {_scalar(value)}  # {note}")
    return "\n".join(lines) + "\n"


def _scalar(value: Any) -> str:
    # In double quotes a note stays on one line, and survives a terminal that escapes what it cannot show.
    style = '"' if isinstance(value, str) and not (value.isascii() and value.isprintable()) else None
    text = yaml.safe_dump([value], default_style=style, default_flow_style=True, width=math.inf, allow_unicode=True)
    return text.strip()[1:-1]


def save_config(config: Config, path: Path, notes: Mapping[str, str] | None = None) -> None:
    with replacing(path) as scratch:
        scratch.write_text(to_yaml(config, notes), encoding="utf-8")
