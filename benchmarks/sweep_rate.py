"""A sweep's rate, over that of the same trials started by hand, one for each core. Start-up and scoring count."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import sweep

from sweeper_rl.core.kernel import core_count


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--steps", type=int, default=1_000_000, help="for each trial")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "sweep")
        began = time.monotonic()
        sweep(out, "--seeds", core_count(), "--steps", arguments.steps)
        swept = time.monotonic() - began

        began = time.monotonic()
        train = [sys.executable, "-m", "sweeper_rl", "train", "--config", str(out / "default" / "config.yaml")]
        commands = [[*train, "--seed", str(seed), "--out", f"{scratch}/{seed}"] for seed in range(core_count())]
        processes = [subprocess.Popen(command, stdout=sys.stderr) for command in commands]
        statuses = [process.wait() for process in processes]
        if any(statuses):
            sys.exit("a trial failed")
        by_hand = time.monotonic() - began
    print(f"the sweep took {swept:.0f} s, and by hand {by_hand:.0f} s: {by_hand / swept:.0%} of the rate")


if __name__ == "__main__":
    main()
