"""Does `run_sim` grow in memory? It runs in real time, and is reset every few seconds."""

import argparse
import os
import subprocess
import time

import numpy as np
import rclpy
from compare import print_table
from deployed import megabytes, started_apart
from std_msgs.msg import Float32
from std_srvs.srv import Trigger

from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.ros.launch.stacks import environment

EPISODE = 20.0  # s


def soak(nodes: dict[str, subprocess.Popen[bytes]], minutes: float) -> None:
    probe = rclpy.create_node("probe")
    rewards: list[Float32] = []
    samples = []  # [episode, node], MB
    probe.create_subscription(Float32, "reward", rewards.append, 10)
    reset = probe.create_client(Trigger, "pybullet_bridge/reset")
    while not rewards:
        rclpy.spin_once(probe)
    for _ in range(round(60 * minutes / EPISODE)):
        reset.call_async(Trigger.Request())
        end = time.monotonic() + EPISODE
        while time.monotonic() < end:
            rclpy.spin_once(probe, timeout_sec=0.5)
        samples.append([megabytes(node.pid, "Rss") for node in nodes.values()])
    quarters = np.array([np.median(part, axis=0) for part in np.array_split(samples, 4)])
    rows = [[name, *(f"{x:.1f}" for x in sizes)] for name, sizes in zip(nodes, quarters.T, strict=True)]
    print_table(["median resident MB", "first quarter", "second", "third", "last"], rows)
    print(f"{len(samples)} resets, and {len(rewards):,} steps rewarded")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--minutes", type=float, default=60)
    options.add_argument("--map", default="", metavar="YAML", help="instead of a new room at each reset")
    arguments = options.parse_args()
    os.environ |= environment("run_sim")
    rclpy.init(args=[])
    commands = plan("run_sim", {"map": arguments.map, "seed": "0", "localizer": "builtin"})
    with started_apart(commands) as nodes:
        soak(nodes, arguments.minutes)


if __name__ == "__main__":
    main()
