"""`sweeper up`."""

import json
from argparse import Namespace
from importlib.util import find_spec

from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch.discovery import discovery_settings
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.ros.launch.stacks import environment
from sweeper_rl.ros.launch.supervisor import become_supervisor


def run(arguments: Namespace) -> int:
    given = {}
    for word in arguments.arguments:
        name, separator, value = word.partition(":=")
        if not separator:
            raise UserError(f"{word} is not an argument; write it as name:=value")
        given[name] = value
    if not find_spec("rclpy"):
        raise ModuleNotFoundError(name="rclpy")
    processes = plan(arguments.stack, given)
    if not arguments.plan:
        become_supervisor(processes, environment(arguments.stack) | discovery_settings(processes))
    print(json.dumps(processes))
    return 0
