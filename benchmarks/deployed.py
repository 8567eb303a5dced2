"""The deployed nodes' memory and processor time, and how soon the gate stops. The bridge stands in for the base."""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import rclpy
from compare import print_table
from geometry_msgs.msg import Twist
from std_srvs.srv import SetBool

from sweeper_rl.core.stamped import read_twist
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.ros.launch.stacks import environment

TRIALS = 10


class Usage(NamedTuple):
    resident: float  # MB
    proportional: float  # MB, with shared pages divided among their users
    cores: float


class Probe:
    def __init__(self) -> None:
        self.node = rclpy.create_node("probe")
        self.moving = False
        self.node.create_subscription(Twist, "cmd_vel", self._on_command, 10)
        self.arm = self.node.create_client(SetBool, "safety_gate/arm")

    def _on_command(self, command: Twist) -> None:
        self.moving = any(read_twist(command))

    def wait(self, seconds: float, moving: bool | None = None) -> float:
        """Until the robot moves or stands as asked, or the time is up. Returns the seconds waited."""
        began = time.monotonic()
        while self.moving != moving and time.monotonic() - began < seconds:
            rclpy.spin_once(self.node, timeout_sec=0.01)
        return time.monotonic() - began

    def drive(self) -> None:
        for _ in range(180):
            self.arm.call_async(SetBool.Request(data=True))
            if self.wait(1, moving=True) < 1:
                return
        raise SystemExit("the robot did not start")

    def stop_time(self, pid: int) -> float:
        """A frozen process is the worst case: unlike a dead one, no launcher notices it."""
        self.wait(2.03)
        self.drive()
        os.kill(pid, signal.SIGSTOP)
        try:
            return self.wait(5, moving=False)
        finally:
            os.kill(pid, signal.SIGCONT)


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]  # in clock ticks
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, kind: str) -> float:
    kibibytes = re.findall(rf"^{kind}: *(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[0]
    return int(kibibytes) * 1024 / 1e6


@contextmanager
def started_apart(commands: dict[str, list[str]]) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Each node as a process that shares no memory with the others."""
    nodes = {name: subprocess.Popen(command) for name, command in commands.items()}
    try:
        yield nodes
    finally:
        for node in nodes.values():
            node.terminate()
            node.wait()


def processes_of(supervisor: int) -> dict[str, int]:
    """Their ids by name, the supervisor's included."""
    children = map(int, Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split())
    nodes = {Path(f"/proc/{pid}/cmdline").read_text().split("\0")[3]: pid for pid in children}
    return nodes | {"supervisor": supervisor}


def usage_table(probe: Probe, processes: dict[str, int], seconds: float) -> list[list[str]]:
    before = {name: processor_seconds(pid) for name, pid in processes.items()}
    probe.wait(seconds)
    usages = {}
    for name, pid in processes.items():
        cores = (processor_seconds(pid) - before[name]) / seconds
        usages[name] = Usage(megabytes(pid, "Rss"), megabytes(pid, "Pss"), cores)
    usages["all"] = Usage(*(sum(column) for column in zip(*usages.values(), strict=True)))
    return [[name, f"{x.resident:.0f}", f"{x.proportional:.0f}", f"{x.cores:.2f}"] for name, x in usages.items()]


def measure(options: argparse.Namespace, home: str) -> None:
    arguments = [f"policy:={options.policy}", "localizer:=builtin"]
    simulator = plan("run_sim", {"map": options.map, "seed": "0"})["pybullet_bridge"]
    if options.unmapped:
        arguments += ["map:=live", f"map_out:={home}/built"]
        simulator += ["-r", "map:=true_map", "-r", "episode:=true_episode", "-r", "initialpose:=true_start"]
    else:
        arguments += [f"map:={options.map}", f"coverage:={home}/swept"]
    bridge = subprocess.Popen(simulator)
    stack = subprocess.Popen([sys.executable, "-m", "sweeper_rl", "up", "deploy", "robot:=reference", *arguments])
    probe = Probe()
    try:
        probe.drive()
        probe.wait(options.after)
        processes = processes_of(stack.pid)
        table = usage_table(probe, processes, options.seconds)
        print_table(["process", "resident MB", "with shared pages divided", "cores"], table)
        for what, pid in (("the policy", processes["policy"]), ("the sensors", bridge.pid)):
            worst = max(probe.stop_time(pid) for _ in range(TRIALS))
            print(f"From silencing {what} to a zero command, worst of {TRIALS}: {worst:.2f} s")
    finally:
        for process in (stack, bridge):
            process.terminate()
            process.wait()


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("map", metavar="YAML")
    options.add_argument("--policy", default="pretrained", help="a policy file, pretrained, guided or planner")
    options.add_argument("--seconds", type=float, default=60.0, help="of cleaning, over which time is counted")
    options.add_argument("--after", type=float, default=0.0, help="seconds of cleaning before that")
    options.add_argument("--unmapped", action="store_true", help="with map:=live and our mapper")
    os.environ |= environment("run_sim")
    rclpy.init(args=[])
    with tempfile.TemporaryDirectory() as folder:
        measure(options.parse_args(), folder)
