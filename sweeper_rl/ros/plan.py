"""From a stack's arguments to the command lines of its processes. Mistakes are caught here, before any starts."""

import os
import random
import sys
import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sweeper_rl.config.load import keys, load_config, preset_for
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.files import ros_home
from sweeper_rl.learn.run_folder import RunFolder, fresh_run_path
from sweeper_rl.ros.arguments import Arguments, read_namespace, read_start, typed
from sweeper_rl.ros.programs import OTHERS, command_line, installed
from sweeper_rl.ros.stacks import STACKS
from sweeper_rl.task.user_terms import Terms

Plan = dict[str, list[str]]  # command lines by process name
Nodes = dict[str, dict[str, Any]]  # parameters by process name
MAX_SPEED = 20
SAVE_SECONDS = 10.0


def plan(stack: str, given: Mapping[str, str]) -> Plan:
    if unknown := given.keys() - STACKS[stack].keys():
        raise UserError(f"{stack} has no argument {unknown.pop()}; it takes {', '.join(STACKS[stack])}")
    arguments = {name: given.get(name) or argument.default for name, argument in STACKS[stack].items()}
    if missing := [name for name, argument in STACKS[stack].items() if argument.needed and not arguments[name]]:
        wanted = " and ".join(f"{name}:= ({STACKS[stack][name].description})" for name in missing)
        raise UserError(f"{stack} is missing {' and '.join(missing)}; give {wanted}")
    nodes = {"train_sim": _train, "run_sim": _run, "deploy": _deploy, "calibrate": _calibrate}[stack](arguments)
    if "rviz" in arguments and typed(arguments, "rviz", bool):
        if not installed("rviz2"):
            raise UserError("rviz:=true needs the package rviz2; source a ROS 2 that has it, or leave it out")
        nodes["rviz2"] = {"use_sim_time": "pybullet_bridge" in nodes}
    namespace = read_namespace(arguments.get("namespace", ""))
    return {name: command_line(name, values, namespace) for name, values in nodes.items()}


def _simulation(arguments: Arguments, files: dict[str, str]) -> Nodes:
    speed = typed(arguments, "speed", float)
    if not 0 < speed <= MAX_SPEED:
        raise UserError(f"speed should be above 0 and at most {MAX_SPEED}, but is {speed}; correct it")
    if typed(arguments, "gui", bool) and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise UserError("gui:=true needs a display, and DISPLAY is not set; leave it out")
    config = _checked_config(arguments | files)
    return {
        "pybullet_bridge": files | {"gui": typed(arguments, "gui", bool), "speed": speed},
        **(_nav2(arguments, config, {"amcl": {"use_sim_time": True}}) or {"localizer": dict(files)}),
        "reward_monitor": dict(files),
        "safety_gate": files | {"armed": True, "timeout": min(config.safety.timeout / min(speed, 1), 10.0)},
        "policy": dict(files),
    }


def _files(arguments: Arguments) -> dict[str, str]:
    return {"config": arguments["config"], "robot": arguments["robot"]}


def _checked_config(arguments: Arguments) -> Config:
    Terms(config := load_config(arguments["config"], arguments["robot"]))
    return config


def _train(arguments: Arguments) -> Nodes:
    changes = {f"train.{x}": arguments[x] for x in ("minutes", "steps", "seed", "algo", "world", "map") if arguments[x]}
    folder, resume = RunFolder(arguments["out"] or fresh_run_path()), typed(arguments, "resume", bool)
    if resume:  # every node takes the run's own settings, with the weights as they last were
        changes, files = folder.resumed_changes(changes), {"config": str(folder.config), "robot": ""}
    else:
        folder.require_new()
        files = _files(arguments) | {"config": arguments["config"] or preset_for(arguments["algo"])}
    nodes, config = _simulation(arguments, files), load_config(files["config"], files["robot"], changes)
    values, train = keys(config), config.train
    _check_map(train.map, config)
    changed = {name: values[name] for name in [*changes, "train.minutes"]}
    for name, sections in (("reward_monitor", ("reward.",)), ("policy", ("train.", "stopping."))):
        nodes[name] |= {key: value for key, value in changed.items() if key.startswith(sections)}
        nodes[name]["check_pose"] = False  # a new policy rams walls until it is lost, and training must go on
    autostart = "training" * typed(arguments, "autostart", bool)
    nodes["policy"] |= {"train.out": str(folder.path), "train.resume": resume, "autostart": autostart}
    nodes["pybullet_bridge"] |= {"map": train.map, "seed": train.seed, "lockstep": train.world == "ros"}
    if train.world == "ros":  # the world stands still between commands, and a stray one would be a step
        nodes["safety_gate"]["timeout"] = 0.0
    return nodes


def _run(arguments: Arguments) -> Nodes:
    nodes, seed = _simulation(arguments, _files(arguments)), arguments["seed"] or random.randrange(2**31)
    config = load_config(arguments["config"], arguments["robot"], {"train.seed": seed})
    _check_map(arguments["map"], config)
    nodes["pybullet_bridge"] |= {"map": arguments["map"], "seed": config.train.seed}
    nodes["policy"] |= _cleaning(arguments)
    return nodes


def _cleaning(arguments: Arguments) -> dict[str, str]:
    from sweeper_rl.control.drivers import load_driver

    load_driver(arguments["policy"])
    return {"policy.path": arguments["policy"], "autostart": "cleaning" * typed(arguments, "autostart", bool)}


def _deploy(arguments: Arguments) -> Nodes:
    from sweeper_rl.core.floor import survey
    from sweeper_rl.core.mapfile import read_map_file

    config, start = _checked_config(arguments), read_start(arguments["start"])
    path, found = str(Path(arguments["map"]).expanduser().resolve()), read_map_file(arguments["map"])
    found.warn()
    floor = survey(found.scene(), config.robot, start[:2] if start else None)
    shared = _files(arguments) | {"map": path, "use_sim_time": False}
    pose = dict(zip(("initial_pose.x", "initial_pose.y", "initial_pose.yaw"), start or (), strict=False))
    amcl = {"use_sim_time": False, "set_initial_pose": bool(start)} | pose
    nav2 = _nav2(arguments, config, {"map_server": {"yaml_filename": path}, "amcl": amcl})
    if nav2 and (yaw := found.origin[2]):
        raise UserError(
            f"map {path} has the origin yaw {yaw:g}, which Nav2's AMCL ignores; set it to 0, or use localizer:=builtin"
        )
    job = zlib.crc32(floor.bits.tobytes() + repr((floor.origin, arguments["namespace"])).encode())
    saved = Path(arguments["coverage"] or ros_home() / "sweeper_rl" / f"{Path(path).stem}-{job:08x}.safetensors")
    resume = typed(arguments, "resume", bool) and saved.expanduser().exists()
    return {
        **(nav2 or {"localizer": shared | {"start": arguments["start"]}}),
        "reward_monitor": shared | {"coverage_file": str(saved), "resume": resume, "save_every": SAVE_SECONDS},
        "safety_gate": shared | {"check_clocks": True},
        "policy": shared | _cleaning(arguments),
    }


def _calibrate(arguments: Arguments) -> Nodes:
    robot, clear = load_config(arguments["config"], arguments["robot"]).robot, typed(arguments, "clear", float)
    if not robot.radius + 0.6 <= clear <= 5:
        raise UserError(f"clear should be {robot.radius + 0.6:.2f} to 5 m, but is {clear}; correct it")
    out = Path(arguments["out"] or time.strftime("calibration-%Y%m%d-%H%M%S")).expanduser()
    if out.exists():
        raise UserError(f"{out} exists already; choose another `out`")
    files = _files(arguments)
    return {"safety_gate": files | {"check_clocks": True}, "calibrator": files | {"out": str(out), "clear": clear}}


def _check_map(path: str, config: Config) -> None:
    if path:
        from sweeper_rl.core.floor import survey
        from sweeper_rl.core.mapfile import load_map

        survey(load_map(path), config.robot)


def _nav2(arguments: Arguments, config: Config, nodes: Nodes) -> Nodes:
    """These nodes of Nav2 and the manager that activates them, or nothing if our localiser is to run."""
    if (choice := arguments["localizer"].lower()) not in ("auto", "amcl", "builtin"):
        raise UserError(f"localizer should be auto, amcl or builtin, but is {choice!r}; correct it")
    nodes["amcl"] |= {"base_frame_id": config.base.frame, "scan_topic": config.base.scan_topic}
    nodes["lifecycle_manager"] = {"autostart": True, "node_names": list(nodes), "bond_timeout": 0.0}
    missing = [OTHERS[name][0] for name in nodes if not installed(name)]
    if choice == "amcl" and missing:
        raise UserError(f"localizer:=amcl needs {' and '.join(missing)}; install Nav2, or leave it out")
    return {} if choice == "builtin" or missing else nodes
