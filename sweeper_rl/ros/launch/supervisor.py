"""`sweeper up`'s launcher: the nodes are its children, and when one ends they all do, unless it is of a team."""

import json
import os
import signal
import sys
import time
from collections.abc import Collection
from typing import NoReturn

from sweeper_rl.ros.launch.children import WITH_KERNELS, Child, show_command
from sweeper_rl.ros.launch.programs import Plan
from sweeper_rl.ros.launch.stacks import MAY_FINISH, ends_the_stack
from sweeper_rl.signals import LAUNCHER_PID, STOP_SIGNALS, StopRequest

GRACE = 20.0  # s for a node to save and stop
POLL = 0.05  # s


def become_supervisor(plan: Plan, variables: dict[str, str]) -> NoReturn:
    """Carry on as a fresh Python with the same process id, which holds nothing that planning has loaded.

    The plan travels as an argument. That leaves room for any child's command line, where it is forked.
    """
    environment = os.environ | variables | {LAUNCHER_PID: str(os.getpid())}
    sys.stdout.flush()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # until the supervisor has handlers
    os.execve(sys.executable, [sys.executable, "-m", __name__, json.dumps(plan), *sys.orig_argv], environment)


def _start_rank(name: str, command: list[str]) -> int:
    """The gate is forked before Numba is loaded, unless it follows a live map and so needs a kernel too."""
    if name.endswith(WITH_KERNELS):
        return 1
    return 2 if 'map:="live"' in map(str.lower, command) else 0


def supervise(plan: Plan) -> int:
    """Returns 0 after Ctrl-C or finished work, 2 after a user's mistake, and 1 if a node died."""
    stop, supervisor = StopRequest(), os.getpid()
    children: dict[str, Child] = {}
    try:
        for name in sorted(plan, key=lambda name: _start_rank(name, plan[name])):
            if stop:
                return 0
            try:
                children[name] = Child(name.rpartition("/")[2], plan[name])
            except OSError as error:
                print(f"error: cannot start {plan[name][0]}: {error.strerror}; check the install", file=sys.stderr)
                return 2
        return _watch(children, stop)
    finally:
        if os.getpid() == supervisor:  # a forked child passes here too, as it exits
            _end(children.values())


def _watch(children: dict[str, Child], stop: StopRequest) -> int:
    watched = dict(children)
    while not stop:
        for name, child in list(watched.items()):
            status = child.poll()
            if status is None or stop:  # Ctrl-C in a terminal reaches the children too
                continue
            del watched[name]
            if ends_the_stack(children.keys() - watched.keys(), children):
                return _exit_status(name, status)
            print(f"error: the node {name} has ended, and the stack carries on without it", file=sys.stderr)
        time.sleep(POLL)
    return 0


def _exit_status(name: str, status: int) -> int:
    if status == 0 and name in MAY_FINISH:
        return 0
    cause = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    print(f"error: the node {name} {cause}, so the stack stops", file=sys.stderr)
    return 2 if status == 2 else 1


def _end(children: Collection[Child]) -> None:
    for child in children:
        child.send_signal(signal.SIGINT)
    deadline = time.monotonic() + GRACE
    for child in children:
        while child.poll() is None:
            if time.monotonic() > deadline:
                child.send_signal(signal.SIGKILL)
            time.sleep(POLL)


if __name__ == "__main__":
    _, planned, *as_typed = sys.argv
    show_command(as_typed)
    sys.exit(supervise(json.loads(planned)))
