"""From a stack's arguments to the command lines of its processes. Mistakes are caught here, before any starts."""

import os
import random
import sys
import time
import zlib
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweeper_rl.config.load import keys, load_config, preset_for
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.files import ros_home
from sweeper_rl.ros.launch.arguments import Arguments, read_namespace, read_start, typed
from sweeper_rl.ros.launch.programs import OTHERS, command_line, installed
from sweeper_rl.ros.launch.stacks import STACKS
from sweeper_rl.ros.launch.tf_layout import check_choice, find_layout
from sweeper_rl.runs.folder import RunFolder, fresh_run_path
from sweeper_rl.task.user_terms import Terms

if TYPE_CHECKING:
    from sweeper_rl.maps.mapfile import MapFile

Plan = dict[str, list[str]]  # command lines by process name
Nodes = dict[str, dict[str, Any]]  # parameters by process name
MAX_SPEED = 20
SAVE_SECONDS = 10.0
LONGEST_TIMEOUT = 10.0  # s, of the gate


class Localizer(Enum):
    AMCL = "amcl"
    BUILTIN = "builtin"
    EXTERNAL = "external"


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
    tf_is_namespaced = _tell_tf_layout(nodes, arguments, namespace)
    return {name: command_line(name, values, namespace, tf_is_namespaced) for name, values in nodes.items()}


def _tell_tf_layout(nodes: Nodes, arguments: Arguments, namespace: str) -> bool:
    """Give Nav2's AMCL its frames. Returns whether it and RViz should look for TF in the namespace."""
    choice = check_choice(arguments.get("tf", "auto"))
    if not nodes.keys() & {"amcl", "rviz2"}:
        return False
    base = load_config(nodes["policy"]["config"], nodes["policy"]["robot"]).base
    layout = find_layout(choice, base, namespace)
    if "amcl" in nodes:
        nodes["amcl"] |= {"odom_frame_id": layout.odom, "base_frame_id": layout.base, "scan_topic": base.scan_topic}
    return layout.namespaced


def _simulation(arguments: Arguments, files: dict[str, str]) -> Nodes:
    speed = typed(arguments, "speed", float)
    if not 0 < speed <= MAX_SPEED:
        raise UserError(f"speed should be above 0 and at most {MAX_SPEED}, but is {speed}; correct it")
    if typed(arguments, "gui", bool) and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise UserError("gui:=true needs a display, and DISPLAY is not set; leave it out")
    config = _checked_config(arguments | files)
    # The simulated base has a plain bumper, whatever its profile's maker uses.
    sensing = files | ({} if config.base.hazards == "plain" else {"base.hazards": "plain"})
    localisers: dict[Localizer, Nodes] = {
        Localizer.AMCL: _managed({"amcl": {"use_sim_time": True}}),
        Localizer.BUILTIN: {"localizer": dict(files)},
        Localizer.EXTERNAL: {},
    }
    # Above speed 1 the simulator waits for the nodes, and the wall clock says nothing of what the robot has missed.
    timeout = LONGEST_TIMEOUT if speed > 1 else min(config.safety.timeout / speed, LONGEST_TIMEOUT)
    return {
        "pybullet_bridge": files | {"gui": typed(arguments, "gui", bool), "speed": speed},
        **localisers[_localizer(arguments, localisers[Localizer.AMCL])],
        "reward_monitor": dict(sensing),
        "safety_gate": sensing | {"armed": True, "timeout": timeout},
        "policy": dict(sensing),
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
    nodes["policy"].pop("base.hazards", None)  # a run records the user's own settings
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
    from sweeper_rl.drivers.catalogue import load_driver

    load_driver(arguments["policy"])
    return {"policy.path": arguments["policy"], "autostart": "cleaning" * typed(arguments, "autostart", bool)}


def _deploy(arguments: Arguments) -> Nodes:
    from sweeper_rl.maps.floor import survey
    from sweeper_rl.maps.mapfile import read_map_file

    config, start = _checked_config(arguments), read_start(arguments["start"])
    path, found = str(Path(arguments["map"]).expanduser().resolve()), read_map_file(arguments["map"])
    found.warn()
    floor = survey(found.scene(), config.robot, start[:2] if start else None)
    shared = _files(arguments) | {"map": path, "use_sim_time": False}
    monitor = shared | {"save_every": SAVE_SECONDS}
    localiser = _managed({"map_server": {}, "amcl": {"use_sim_time": False, "set_initial_pose": False}})
    match _localizer(arguments, localiser):
        case Localizer.AMCL:
            localiser["map_server"]["yaml_filename"] = str(_map_for_nav2(path, found))
            monitor["start"] = arguments["start"]
        case Localizer.BUILTIN:
            localiser = {"localizer": shared | {"start": arguments["start"]}}
        case Localizer.EXTERNAL:
            localiser = {}
            monitor["start"] = arguments["start"]
    job = zlib.crc32(floor.bits.tobytes() + repr((floor.origin, arguments["namespace"])).encode())
    saved = Path(arguments["coverage"] or ros_home() / "sweeper_rl" / f"{Path(path).stem}-{job:08x}.safetensors")
    resume = typed(arguments, "resume", bool) and saved.expanduser().exists()
    return {
        **localiser,
        "reward_monitor": monitor | {"coverage_file": str(saved), "resume": resume},
        "safety_gate": shared | _real_gate(arguments),
        "policy": shared | _cleaning(arguments),
    }


def _real_gate(arguments: Arguments) -> dict[str, Any]:
    if not arguments["waive"]:
        return {"check_clocks": True}
    waived = load_config(arguments["config"], arguments["robot"], {"safety.waived": arguments["waive"]}).safety.waived
    return {"check_clocks": True, "safety.waived": ",".join(waived)}


def _map_for_nav2(path: str, found: "MapFile") -> Path:
    """The YAML written out plainly. Nav2's map server forgives nothing that we do, such as an image that has moved."""
    from sweeper_rl.maps.mapfile import save_header

    if yaw := found.origin[2]:
        raise UserError(
            f"map {path} has the origin yaw {yaw:g}, which Nav2's AMCL ignores; set it to 0, or use localizer:=builtin"
        )
    plain = ros_home() / "sweeper_rl" / f"map-{zlib.crc32(os.fsencode(path)):08x}.yaml"
    plain.parent.mkdir(parents=True, exist_ok=True)
    save_header(found.header, plain)
    return plain


def _calibrate(arguments: Arguments) -> Nodes:
    robot, clear = load_config(arguments["config"], arguments["robot"]).robot, typed(arguments, "clear", float)
    if not robot.radius + 0.6 <= clear <= 5:
        raise UserError(f"clear should be {robot.radius + 0.6:.2f} to 5 m, but is {clear}; correct it")
    out = Path(arguments["out"] or time.strftime("calibration-%Y%m%d-%H%M%S")).expanduser()
    if out.exists():
        raise UserError(f"{out} exists already; choose another `out`")
    files = _files(arguments)
    return {"safety_gate": files | _real_gate(arguments), "calibrator": files | {"out": str(out), "clear": clear}}


def _check_map(path: str, config: Config) -> None:
    if path:
        from sweeper_rl.maps.floor import survey
        from sweeper_rl.maps.mapfile import load_map

        survey(load_map(path), config.robot)


def _managed(nodes: Nodes) -> Nodes:
    """These nodes of Nav2, and the manager that activates them."""
    return nodes | {"lifecycle_manager": {"autostart": True, "node_names": list(nodes), "bond_timeout": 0.0}}


def _localizer(arguments: Arguments, nav2: Nodes) -> Localizer:
    missing = [OTHERS[name][0] for name in nav2 if not installed(name)]
    if (word := arguments["localizer"].lower()) == "auto":
        return Localizer.BUILTIN if missing else Localizer.AMCL
    try:
        choice = Localizer(word)
    except ValueError:
        raise UserError(f"localizer should be auto, amcl, builtin or external, but is {word!r}; correct it") from None
    if choice is Localizer.AMCL and missing:
        raise UserError(f"localizer:=amcl needs {' and '.join(missing)}; install Nav2, or leave it out")
    return choice
