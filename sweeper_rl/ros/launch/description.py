"""A stack as a launch description. `ros2 launch` may run on a Python that lacks our dependencies."""

import json
import subprocess
import sys
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from ament_index_python import PackageNotFoundError, get_package_prefix
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, SetEnvironmentVariable, Shutdown
from launch_ros.actions import Node

from sweeper_rl.ros.launch.discovery import discovery_settings
from sweeper_rl.ros.launch.stacks import MAY_FINISH, STACKS, ends_the_stack, environment

SAVE_SECONDS = "20"  # before launch escalates from SIGINT


def launch_description(stack: str) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=argument.default, description=argument.description)
        for name, argument in STACKS[stack].items()
    ]
    variables = [SetEnvironmentVariable(name, value) for name, value in environment(stack).items()]
    return LaunchDescription([*declarations, *variables, OpaqueFunction(function=_nodes, args=[stack])])


def _sweeper() -> list[str]:
    """The installed command, which runs on the Python that built the package."""
    try:
        script = Path(get_package_prefix("sweeper_rl"), "lib", "sweeper_rl", "sweeper")
    except (PackageNotFoundError, OSError):
        return [sys.executable, "-m", "sweeper_rl"]
    return [str(script)] if script.exists() else [sys.executable, "-m", "sweeper_rl"]


def _nodes(context: Any, stack: str) -> list[Node]:
    arguments = [f"{name}:={context.launch_configurations[name]}" for name in STACKS[stack]]
    planned = subprocess.run([*_sweeper(), "up", stack, *arguments, "--plan"], capture_output=True, text=True)
    if planned.returncode:
        raise RuntimeError(planned.stderr.strip())
    sys.stderr.write(planned.stderr)  # warnings about the map
    processes, ended = json.loads(planned.stdout), set[str]()
    return [
        Node(
            executable=program,
            arguments=rest,
            exec_name=name.replace("/", "."),
            on_exit=partial(_ended, name, ended, processes),
            additional_env=discovery_settings(processes),
            output="screen",
            output_format="{line}",
            sigterm_timeout=SAVE_SECONDS,
        )
        for name, (program, *rest) in processes.items()
    ]


def _ended(name: str, ended: set[str], processes: Collection[str], event: Any, context: Any) -> list[Shutdown]:
    ended.add(name)
    if context.is_shutdown or not ends_the_stack(ended, processes):
        return []
    if event.returncode or name not in MAY_FINISH:
        raise RuntimeError(f"the node {name} ended with status {event.returncode}, so the stack stops")
    return [Shutdown(reason=f"{name} has finished")]
