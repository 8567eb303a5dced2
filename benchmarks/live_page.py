"""What the live page costs, and how quick it is.

cleaning: `run_sim` in a home at real speed, with three pages open in Chromium.
training: the rate of `train_sim` with no page, and with three. A script asks as those would, since a browser on the
same machine would take a core from the trainer.
"""

import argparse
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import rclpy
from compare import print_table
from deployed import megabytes, processes_of, processor_seconds
from geometry_msgs.msg import Twist
from playwright.sync_api import Page, sync_playwright

from sweeper_rl.core.stamped import read_twist
from sweeper_rl.ros.launch.stacks import environment
from sweeper_rl.runs.folder import RunFolder

TRIALS = 10
WATCH = 30  # s
ASKS = {"state": 1, "path?from=999999": 3, "swept": 5, "training": 10}  # once in so many tenths of a second
COUNT_POSES = """async (seconds) => {
  const { live, onChange } = await import("/page/live.js");
  const poses = new Set();
  onChange(() => poses.add(String(live.state.pose)));
  await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  return poses.size / seconds;
}"""


@contextmanager
def running(*words: str) -> Iterator[tuple[int, int]]:
    """The launcher's process id, and the page's port if it has one."""
    with subprocess.Popen(["sweeper", "up", *words], stdout=subprocess.PIPE, text=True) as stack:
        assert stack.stdout
        try:
            lines = stack.stdout if "web:=0" in words else ["page is at :0"]
            port = next(int(found[1]) for line in lines if (found := re.search(r"page is at .*:(\d+)", line)))
            yield stack.pid, port
        finally:
            stack.terminate()
            stack.communicate()


class Base:
    """It notes when each command comes."""

    def __init__(self) -> None:
        self.commands: list[tuple[float, bool]] = []  # when, and whether it moves the robot
        node = rclpy.create_node("probe")
        node.create_subscription(
            Twist, "cmd_vel", lambda x: self.commands.append((time.time(), any(read_twist(x)))), 10
        )
        threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()

    def until_it_drives(self) -> None:
        self.commands.clear()
        while not (len(self.commands) > 15 and self.commands[-1][1]):
            time.sleep(0.013)

    def stop_seconds(self, page: Page, button: str, *to_carry_on: str) -> float:
        self.until_it_drives()
        clicked_at = page.evaluate(f"document.getElementById('{button}').click(), Date.now() / 1000")
        time.sleep(1.5)
        stood_at = next(at for at, moves in self.commands if at > clicked_at and not moves)
        for name in to_carry_on:
            page.get_by_role("button", name=name, exact=True).click()
        return float(stood_at - clicked_at)

    def longest_gap(self) -> float:
        self.until_it_drives()
        time.sleep(WATCH)
        return float(np.diff([at for at, _ in self.commands]).max())


def cleaning(home: Path) -> list[list[str]]:
    rclpy.init(args=[])
    base, files = Base(), (f"map:={home}/map.yaml", f"places:={home}/places.yaml")
    with running("run_sim", *files, "web:=0") as (launcher, port), sync_playwright() as playwright:
        base.until_it_drives()
        node, alone = processes_of(launcher)["dashboard"], base.longest_gap()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pages, firsts = [browser.new_page(viewport={"width": 390, "height": 800}) for _ in range(3)], []
        time.sleep(5)  # for the browser itself to start
        for page in pages:
            page.goto(f"http://127.0.0.1:{port}")
            firsts.append(
                page.wait_for_function(
                    "() => document.getElementById('no-map').hidden && performance.now()"
                ).json_value()
            )
        before = processor_seconds(node)
        rate = page.evaluate(COUNT_POSES, WATCH)
        cores, resident = (processor_seconds(node) - before) / WATCH, megabytes(node, "Rss")
        stops = [base.stop_seconds(page, "stop", "Clean all") for _ in range(TRIALS)]
        emergencies = [base.stop_seconds(page, "estop", "Release", "Arm") for _ in range(TRIALS)]
        browser.close()

        stalled = [socket.create_connection(("127.0.0.1", port)) for _ in range(20)]
        for connection in stalled:  # they ask, and never read
            connection.sendall(b"GET /api/home HTTP/1.1\r\nHost: localhost\r\n\r\n" * 30)
        with_stalled = base.longest_gap()
        os.kill(node, signal.SIGSTOP)
        with_frozen = base.longest_gap()
        os.kill(node, signal.SIGCONT)
    return [
        ["each page's first picture, s", ", ".join(f"{first / 1000:.2f}" for first in firsts)],
        ["poses a second", f"{rate:.1f}"],
        ["the node's cores, resident MB", f"{cores:.3f}, {resident:.0f}"],
        ["Stop to a zero command, median and worst, s", f"{np.median(stops):.3f}, {max(stops):.3f}"],
        ["Emergency stop likewise", f"{np.median(emergencies):.3f}, {max(emergencies):.3f}"],
        [
            "longest gap between commands: no page, stalled pages, a frozen node",
            f"{alone:.2f}, {with_stalled:.2f}, {with_frozen:.2f}",
        ],
    ]


def training_rate(folder: Path, pages: int) -> float:
    run = RunFolder(folder)
    with running("train_sim", f"out:={folder}", "web:=0" if pages else "web:=off") as (_, port):
        while not run.metrics.exists():
            time.sleep(0.1)
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            began = time.monotonic()
            for tick in range(20 * WATCH):
                for route in [route for route, every in ASKS.items() if tick % every == 0] * pages:
                    connection.request("GET", f"/api/{route}")
                    connection.getresponse().read()
                time.sleep(max(began + (tick + 1) / 10 - time.monotonic(), 0))
        metrics = run.read_metrics()
    first = len(metrics["steps"]) // 5
    return (metrics["steps"][-1] - metrics["steps"][first]) / (metrics["seconds"][-1] - metrics["seconds"][first])


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("study", choices=["cleaning", "training"])
    options.add_argument("--home", type=Path, metavar="FOLDER", help="for cleaning: with map.yaml and places.yaml")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= environment("run_sim") | {"ROS_HOME": scratch}
        if arguments.study == "cleaning":
            print_table(["measure", "result"], cleaning(arguments.home))
        else:
            rates = [(pages, training_rate(Path(scratch, str(k)), pages)) for k, pages in enumerate([0, 3, 3, 0])]
            print_table(["pages", "steps a second"], [[str(pages), f"{rate:,.0f}"] for pages, rate in rates])


if __name__ == "__main__":
    main()
