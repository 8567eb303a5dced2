"""Training's rate when it has to share the cores: with another program, and with the nodes of `make train`.

Run it on two quiet cores.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from compare import print_table

from sweeper_rl.runs.folder import RunFolder

SWEEPER = [sys.executable, "-m", "sweeper_rl"]
BUSY = [sys.executable, "-c", "while True: pass"]
SETTLED = 0.25  # share of the run, after which the rate is measured


def rate(command: list[str], out: Path, seconds: float, rival: list[str] | None = None) -> float:
    """Decisions per second. The run is stopped after `seconds`, and the rival starts with the first iteration."""
    started = [subprocess.Popen(command, stdout=subprocess.DEVNULL)]
    try:
        while not (out / "metrics.csv").exists() and started[0].poll() is None:
            time.sleep(0.2)
        if rival:
            started.append(subprocess.Popen(rival))
        time.sleep(seconds)
    finally:
        for process in started:
            process.terminate()
            process.wait()
    metrics = RunFolder(out).read_metrics()
    first = np.searchsorted(metrics["seconds"], SETTLED * seconds)
    return float(np.ptp(metrics["decisions"][first:]) / np.ptp(metrics["seconds"][first:]))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--seconds", type=float, default=30, help="for each run")
    seconds = options.parse_args().seconds
    with tempfile.TemporaryDirectory() as scratch:
        alone, busy, nodes = (Path(scratch, name) for name in ("alone", "busy", "nodes"))
        rates = {
            "`sweeper train`": rate([*SWEEPER, "train", "--out", str(alone)], alone, seconds),
            "the same beside a busy program": rate([*SWEEPER, "train", "--out", str(busy)], busy, seconds, BUSY),
            "`make train`": rate([*SWEEPER, "up", "train_sim", f"out:={nodes}"], nodes, seconds),
        }
    quiet = rates["`sweeper train`"]
    print_table(["", "decisions per second", "share"], [[x, f"{y:,.0f}", f"{y / quiet:.0%}"] for x, y in rates.items()])


if __name__ == "__main__":
    main()
