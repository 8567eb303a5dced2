"""`sweeper up`'s launcher: the nodes are its children, and when one ends they all do."""

import os
import signal
import subprocess
import sys
import time

from sweeper_rl.ros.launch.programs import Plan
from sweeper_rl.ros.launch.stacks import MAY_FINISH
from sweeper_rl.signals import LAUNCHER_PID, StopRequest

GRACE = 20.0  # s for a node to save and stop


def supervise(plan: Plan, variables: dict[str, str]) -> int:
    """Returns 0 after Ctrl-C or finished work, 2 after a user's mistake, and 1 if a node died."""
    stop = StopRequest()
    environment = os.environ | variables | {LAUNCHER_PID: str(os.getpid())}
    children: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name, command in plan.items():
            children[name] = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)
        while not stop:
            for name, child in children.items():
                status = child.poll()
                if status is not None and not stop:  # Ctrl-C in a terminal reaches the children too
                    return _exit_status(name, status)
            time.sleep(0.05)
        return 0
    finally:
        _end(list(children.values()))


def _exit_status(name: str, status: int) -> int:
    if status == 0 and name in MAY_FINISH:
        return 0
    cause = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    print(f"error: the node {name} {cause}, so the stack stops", file=sys.stderr)
    return 2 if status == 2 else 1


def _end(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.send_signal(signal.SIGINT)
    deadline = time.monotonic() + GRACE
    for child in children:
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
