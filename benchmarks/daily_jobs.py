"""Many jobs in a row on one `run_sim`: does each end docked, and does any node grow in memory?

The jobs take the given rooms in turn.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import rclpy
from compare import print_table
from deployed import megabytes, started_apart
from sensor_msgs.msg import BatteryState
from std_msgs.msg import String

from sweeper_rl.mission.history import History
from sweeper_rl.ros.io.messages import LATCHED, SENSOR
from sweeper_rl.ros.launch.plan import plan
from sweeper_rl.ros.launch.stacks import environment


def run_jobs(nodes: dict[str, subprocess.Popen[bytes]], rooms: Sequence[str], count: int) -> None:
    probe = rclpy.create_node("probe")
    heard: dict[str, object] = {}
    probe.create_subscription(String, "job_state", lambda x: heard.update(state=x.data), LATCHED)
    probe.create_subscription(
        BatteryState, "battery_state", lambda x: heard.update(power=x.power_supply_status), SENSOR
    )

    def wait_for(*states: str) -> None:
        while heard.get("state") not in states:
            rclpy.spin_once(probe)

    wait_for("docked")
    samples, docked = [], 0  # [job, node], MB
    for number in range(count):
        subprocess.run(["sweeper", "ctl", "start", "--rooms", rooms[number % len(rooms)]], check=True)
        wait_for("cleaning")
        wait_for("docked", "idle", "error")
        docked += heard["state"] == "docked" and heard["power"] != BatteryState.POWER_SUPPLY_STATUS_DISCHARGING
        samples.append([megabytes(node.pid, "Rss") for node in nodes.values()])
    fifths = np.array([np.median(part, axis=0) for part in np.array_split(samples, 5)])
    rows = [[name, *(f"{x:.1f}" for x in sizes)] for name, sizes in zip(nodes, fifths.T, strict=True)]
    print_table(["median resident MB", "first fifth", "second", "third", "fourth", "last"], rows)
    finished = sum(job.ending == "finished" for job in History().jobs())
    print(f"Of {count} jobs, {finished} finished and {docked} ended on the contacts")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("home", type=Path, metavar="FOLDER", help="with map.yaml and places.yaml")
    options.add_argument("rooms", nargs="+")
    options.add_argument("--count", type=int, default=30)
    options.add_argument("--speed", default="20")
    arguments = options.parse_args()
    files = {"map": str(arguments.home / "map.yaml"), "places": str(arguments.home / "places.yaml")}
    with tempfile.TemporaryDirectory() as ros_home:
        os.environ |= environment("run_sim") | {"ROS_HOME": ros_home}
        rclpy.init(args=[])
        commands = plan("run_sim", files | {"localizer": "builtin", "autostart": "false", "speed": arguments.speed})
        with started_apart(commands) as nodes:
            run_jobs(nodes, arguments.rooms, arguments.count)


if __name__ == "__main__":
    main()
