"""From a stack's arguments to the command lines of its processes. Mistakes are caught here, before any starts."""

import json
import os
import random
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sweeper_rl.config.load import keys, load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.files import share
from sweeper_rl.learn.run_folder import RunFolder, fresh_run_path
from sweeper_rl.ros.stacks import STACKS

Plan = dict[str, list[str]]  # command lines by process name
Parameters = dict[str, Any]
MAX_SPEED = 20


def plan(stack: str, given: Mapping[str, str]) -> Plan:
    if unknown := given.keys() - STACKS[stack].keys():
        raise UserError(f"{stack} has no argument {unknown.pop()}; it takes {', '.join(STACKS[stack])}")
    arguments = {name: given.get(name) or argument.default for name, argument in STACKS[stack].items()}
    speed, autostart = _typed(arguments, "speed", float), _typed(arguments, "autostart", bool)
    if not 0 < speed <= MAX_SPEED:
        raise UserError(f"speed should be above 0 and at most {MAX_SPEED}, but is {speed}; correct it")
    if _typed(arguments, "gui", bool) and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise UserError("gui:=true needs a display, and DISPLAY is not set; leave it out")
    files = {"config": arguments["config"], "robot": arguments["robot"]}
    nodes: dict[str, Parameters] = {
        "pybullet_bridge": files | {"gui": _typed(arguments, "gui", bool), "speed": speed},
        "localizer": {},
        "reward_monitor": dict(files),
        "safety_gate": files | {"armed": True},
        "policy": dict(files),
    }
    (_train if stack == "train_sim" else _run)(arguments, nodes, autostart)
    programs = _nav2(arguments["localizer"].lower())
    if programs:
        del nodes["localizer"]
    if _typed(arguments, "rviz", bool):
        if not (rviz := _installed("rviz2", "rviz2")):
            raise UserError("rviz:=true needs the package rviz2; source a ROS 2 that has it, or leave it out")
        programs["rviz2"] = [rviz, "-d", str(share("config", "sweeper.rviz")), *_flags({"use_sim_time": True})]
    ours = {name: [sys.executable, "-m", "sweeper_rl.ros", name, *_flags(values)] for name, values in nodes.items()}
    return ours | programs


def _train(arguments: dict[str, str], nodes: dict[str, Parameters], autostart: bool) -> None:
    changes = {f"train.{x}": arguments[x] for x in ("minutes", "steps", "seed", "algo", "world", "map") if arguments[x]}
    folder, resume = RunFolder(arguments["out"] or fresh_run_path()), _typed(arguments, "resume", bool)
    if resume:  # every node takes the run's own settings, with the weights as they last were
        changes = folder.resumed_changes(changes)
        for name in nodes.keys() - {"localizer"}:
            nodes[name] |= {"config": str(folder.config), "robot": ""}
    else:
        folder.require_new()
    config = load_config(nodes["policy"]["config"], nodes["policy"]["robot"], changes)
    values, train = keys(config), config.train
    _check_map(train.map, config)
    changed = {name: values[name] for name in [*changes, "train.minutes"]}
    nodes["reward_monitor"] |= {name: value for name, value in changed.items() if name.startswith("reward.")}
    nodes["policy"] |= {name: value for name, value in changed.items() if name.startswith("train.")}
    nodes["policy"] |= {"train.out": str(folder.path), "train.resume": resume, "autostart": "training" * autostart}
    nodes["pybullet_bridge"] |= {"map": train.map, "seed": train.seed, "lockstep": train.world == "ros"}
    if train.world == "ros":  # the world stands still between commands, and a stray zero would be a step
        nodes["safety_gate"]["timeout"] = 0.0


def _run(arguments: dict[str, str], nodes: dict[str, Parameters], autostart: bool) -> None:
    from sweeper_rl.control.drivers import load_driver

    seed = arguments["seed"] or random.randrange(2**31)
    config = load_config(arguments["config"], arguments["robot"], {"train.seed": seed})
    load_driver(arguments["policy"])
    _check_map(arguments["map"], config)
    nodes["pybullet_bridge"] |= {"map": arguments["map"], "seed": config.train.seed}
    nodes["policy"] |= {"policy.path": arguments["policy"], "autostart": "cleaning" * autostart}


def _check_map(path: str, config: Config) -> None:
    if path:
        from sweeper_rl.core.floor import survey
        from sweeper_rl.core.mapfile import load_map

        survey(load_map(path), config.robot)


def _typed(arguments: dict[str, str], name: str, kind: type) -> Any:
    try:
        return TypeAdapter(kind).validate_python(arguments[name])
    except ValidationError:
        expected = "true or false" if kind is bool else "a number"
        raise UserError(f"{name} should be {expected}, but is {arguments[name]!r}; correct it") from None


def _flags(parameters: Parameters) -> list[str]:
    """As JSON, which ROS reads as YAML: a name such as `007` or `no` stays text."""
    pairs = [f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in parameters.items() if value != ""]
    return ["--ros-args", *(word for pair in pairs for word in ("-p", pair))]


def _installed(package: str, program: str) -> str | None:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next((str(path) for at in prefixes if (path := Path(at, "lib", package, program)).is_file()), None)


def _nav2(choice: str) -> Plan:
    """Nav2's AMCL and the manager that activates it, or nothing if ours is to run."""
    if choice not in ("auto", "amcl", "builtin"):
        raise UserError(f"localizer should be auto, amcl or builtin, but is {choice!r}; correct it")
    amcl, manager = _installed("nav2_amcl", "amcl"), _installed("nav2_lifecycle_manager", "lifecycle_manager")
    if choice == "amcl" and not (amcl and manager):
        raise UserError("localizer:=amcl needs nav2_amcl and nav2_lifecycle_manager; install them, or leave it out")
    if choice == "builtin" or not (amcl and manager):
        return {}
    return {
        "amcl": [amcl, "--ros-args", "--params-file", str(share("config", "amcl.yaml"))],
        "lifecycle_manager": [manager, *_flags({"autostart": True, "node_names": ["amcl"], "bond_timeout": 0.0})],
    }
