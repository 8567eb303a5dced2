"""The deployed nodes' memory and processor time, and how soon the gate stops. The bridge stands in for the base."""

import argparse
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import rclpy
from compare import print_table
from geometry_msgs.msg import Twist
from std_srvs.srv import SetBool

from sweeper_rl.core.stamped import read_twist
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.ros.launch.stacks import environment

SECONDS = 60.0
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

    def stop_time(self, silenced: subprocess.Popen[bytes]) -> float:
        """A frozen process is the worst case: unlike a dead one, no launcher notices it."""
        self.wait(2.03)
        self.drive()
        silenced.send_signal(signal.SIGSTOP)
        seconds = self.wait(5, moving=False)
        silenced.send_signal(signal.SIGCONT)
        return seconds


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]  # in clock ticks
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int, kind: str) -> float:
    return int(re.findall(rf"^{kind}: *(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)[0]) / 1000


def measure(map_file: str, home: str) -> None:
    commands = plan(
        "deploy", {"robot": "reference", "map": map_file, "coverage": f"{home}/swept", "localizer": "builtin"}
    )
    bridge = subprocess.Popen(plan("run_sim", {"map": map_file, "seed": "0"})["pybullet_bridge"])
    nodes = {name: subprocess.Popen(command) for name, command in commands.items()}
    probe = Probe()
    try:
        probe.drive()
        before = {name: processor_seconds(node.pid) for name, node in nodes.items()}
        probe.wait(SECONDS)
        usages = {}
        for name, node in nodes.items():
            cores = (processor_seconds(node.pid) - before[name]) / SECONDS
            usages[name] = Usage(megabytes(node.pid, "Rss"), megabytes(node.pid, "Pss"), cores)
        usages["all"] = Usage(*(sum(column) for column in zip(*usages.values(), strict=True)))
        table = [[name, f"{x.resident:.0f}", f"{x.proportional:.0f}", f"{x.cores:.2f}"] for name, x in usages.items()]
        print_table(["node", "resident MB", "with shared pages divided", "cores"], table)
        for what, process in (("the policy", nodes["policy"]), ("the sensors", bridge)):
            worst = max(probe.stop_time(process) for _ in range(TRIALS))
            print(f"From silencing {what} to a zero command, worst of {TRIALS}: {worst:.2f} s")
    finally:
        for process in (bridge, *nodes.values()):
            process.send_signal(signal.SIGCONT)
            process.terminate()
            process.wait()


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("map", metavar="YAML")
    os.environ |= environment("run_sim")
    rclpy.init(args=[])
    with tempfile.TemporaryDirectory() as folder:
        measure(options.parse_args().map, folder)
