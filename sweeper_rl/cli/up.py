"""`sweeper up`."""

import json
from argparse import Namespace
from importlib.util import find_spec

from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.ros.launch.stacks import environment
from sweeper_rl.ros.launch.supervisor import supervise


def run(arguments: Namespace) -> int:
    if malformed := [word for word in arguments.arguments if ":=" not in word]:
        raise UserError(f"{malformed[0]} is not an argument; write it as name:=value")
    if not find_spec("rclpy"):
        raise ModuleNotFoundError(name="rclpy")
    processes = plan(arguments.stack, dict(word.split(":=", 1) for word in arguments.arguments))
    if not arguments.plan:
        return supervise(processes, environment(arguments.stack))
    print(json.dumps(processes))
    return 0
