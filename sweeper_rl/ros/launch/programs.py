"""Where each process's program is, and its command line."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from sweeper_rl.files import share

OTHERS = {  # processes that are not ours: package and program
    "amcl": ("nav2_amcl", "amcl"),
    "map_server": ("nav2_map_server", "map_server"),
    "lifecycle_manager": ("nav2_lifecycle_manager", "lifecycle_manager"),
    "rviz2": ("rviz2", "rviz2"),
}


def command_line(name: str, parameters: dict[str, Any], namespace: str, tf_is_namespaced: bool) -> list[str]:
    remaps = ["-r", f"__ns:={namespace}"] if namespace else []
    if tf_is_namespaced and name in OTHERS:  # our own nodes listen in both places
        remaps += ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    return [*_program(name), *remaps, *_flags(parameters)]


def _program(name: str) -> list[str]:
    own = {"amcl": ["--ros-args", "--params-file", str(share("config", "amcl.yaml"))]}
    own["rviz2"] = ["-d", str(share("config", "sweeper.rviz")), "--ros-args"]
    if name in OTHERS:
        return [str(installed(name)), *own.get(name, ["--ros-args"])]
    return [sys.executable, "-m", "sweeper_rl.ros", name, "--ros-args"]


def _flags(parameters: dict[str, Any]) -> list[str]:
    """As JSON, which ROS reads as YAML: a name such as `007` or `no` stays text."""
    pairs = [f"{name}:={json.dumps(value, ensure_ascii=False)}" for name, value in parameters.items() if value != ""]
    return [word for pair in pairs for word in ("-p", pair)]


def installed(name: str) -> Path | None:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return next((path for at in prefixes if (path := Path(at, "lib", *OTHERS[name])).is_file()), None)
