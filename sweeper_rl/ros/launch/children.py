"""Starts the supervisor's processes. The nodes that a robot runs are forked, so that they share their libraries.

Python, numpy, SciPy and Numba take far more memory than a node's own data. A forked process uses its parent's copy of
them. ROS is not loaded before a fork, since its threads would not survive one.
"""

import ctypes
import importlib
import os
import signal
import sys
from pathlib import Path

from sweeper_rl.ros import __main__ as node_main
from sweeper_rl.ros import memory
from sweeper_rl.signals import STOP_SIGNALS

WITHOUT_KERNELS = "localizer", "safety_gate", "dashboard"
WITH_KERNELS = "mapper", "reward_monitor", "policy"
NO_INPUT = (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)
IGNORED = signal.SIGPIPE, signal.SIGXFSZ  # by Python, but other programs expect them


class Child:
    def __init__(self, name: str, command: list[str]) -> None:
        """In a forked child, this runs the node and ends with SystemExit."""
        self._status: int | None = None
        if name in WITHOUT_KERNELS + WITH_KERNELS and _may_fork(command):
            _load_libraries(with_kernels=name in WITH_KERNELS)
            self._pid = _fork(name, command)
        else:
            self._pid = os.posix_spawn(command[0], command, os.environ, file_actions=[NO_INPUT], setsigdef=IGNORED)

    def poll(self) -> int | None:
        """None while it runs. Then its exit status, or minus the signal that killed it."""
        if self._status is None:
            has_ended, status = os.waitpid(self._pid, os.WNOHANG)
            if has_ended:
                self._status = os.waitstatus_to_exitcode(status)
        return self._status

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self._pid, number)


def show_command(command: list[str]) -> None:
    """Change what `ps` and `pgrep` show for this process. It does nothing if that is longer than what they show now."""
    room, text = _command_memory(), _packed(command)
    if len(text) <= len(room):
        ctypes.memmove(room.start, text.ljust(len(room), b"\0"), len(room))


def _packed(command: list[str]) -> bytes:
    return b"".join(os.fsencode(word) + b"\0" for word in command)


def _command_memory() -> range:
    """The addresses at which Linux keeps this process's command line; none where it does not tell."""
    try:
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
        arg_start, arg_end = map(int, fields[45:47])  # fields 48 and 49 in `man proc`
    except (OSError, ValueError):
        return range(0)
    return range(arg_start, arg_end)


def _may_fork(command: list[str]) -> bool:
    """Users find a node by its command line, so the child must be able to show it."""
    return len(_packed(command)) <= len(_command_memory())


def _load_libraries(with_kernels: bool) -> None:
    for module in ("config.load", "maps.mapfile", "estimate.tracker", "safety.gate"):
        importlib.import_module(f"sweeper_rl.{module}")
    if with_kernels:
        for module in ("mission.job", "env.episodes"):
            importlib.import_module(f"sweeper_rl.{module}")
        from sweeper_rl.core.kernel import clamp

        clamp(0.0, 1.0)  # Numba loads much of itself with the first kernel; a parallel one would start threads
    memory.settle()


def _fork(name: str, command: list[str]) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # until the node has handlers of its own
    if pid := os.fork():
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        return pid
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    show_command(command)
    sys.argv = [node_main.__file__, *command[command.index("--ros-args") :]]
    sys.exit(node_main.main(name))
