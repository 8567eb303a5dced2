"""Where each process's program is, and its command line."""

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from sweeper_rl.files import share

Parameters = dict[str, Any]
Nodes = dict[str, Parameters]  # by process name
Plan = dict[str, list[str]]  # command lines by process name


class Program(NamedTuple):
    package: str
    executable: str


OTHERS = {  # processes that are not ours
    "amcl": Program("nav2_amcl", "amcl"),
    "map_server": Program("nav2_map_server", "map_server"),
    "lifecycle_manager": Program("nav2_lifecycle_manager", "lifecycle_manager"),
    "slam_toolbox": Program("slam_toolbox", "async_slam_toolbox_node"),
    "rviz2": Program("rviz2", "rviz2"),
}


def command_line(name: str, parameters: Parameters, namespace: str, tf_is_namespaced: bool) -> list[str]:
    remaps = ["-r", f"__ns:={namespace}"] if namespace else []
    if tf_is_namespaced and name in OTHERS:  # our own nodes listen in both places
        remaps += ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
    return [*_program(name), *remaps, *_flags(parameters)]


def _program(name: str) -> list[str]:
    """The start of the command line, after which ROS arguments may follow."""
    if name not in OTHERS:
        return [sys.executable, "-m", "sweeper_rl.ros", name, "--ros-args"]
    executable = str(installed(name))
    if name in ("amcl", "slam_toolbox"):
        return [executable, "--ros-args", "--params-file", str(share("config", f"{name}.yaml"))]
    if name == "rviz2":
        return [executable, "-d", str(share("config", "sweeper.rviz")), "--ros-args"]
    return [executable, "--ros-args"]


def _flags(parameters: Parameters) -> list[str]:
    """As JSON, which ROS reads as YAML: a name such as `007` or `no` stays text."""
    words = []
    for name, value in parameters.items():
        if value != "":
            words += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    return words


def is_a_lifecycle_node(name: str) -> bool:
    """Whether the installed one waits to be activated, as slam_toolbox does from Jazzy on."""
    if not (executable := installed(name)):
        return False
    manifest = executable.parents[2] / "share" / OTHERS[name].package / "package.xml"
    return manifest.is_file() and "rclcpp_lifecycle" in manifest.read_text(encoding="utf-8")


def installed(name: str) -> Path | None:
    """The executable of one of OTHERS, if a sourced ROS 2 has it."""
    program = OTHERS[name]
    for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep):
        path = Path(prefix, "lib", program.package, program.executable)
        if prefix and path.is_file():
            return path
    return None
