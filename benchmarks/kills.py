"""Kill training at random moments, and resume it each time. Does it end with the weights of an undisturbed run?"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sweeper_rl.drivers.policy_file import POLICY
from sweeper_rl.runs.folder import RunFolder

# A checkpoint after every iteration, so that many kills land inside a write.
SETTINGS = "--steps 3000000 --train.scenes 8 --train.checkpoint_seconds 0 --train.eval_episodes 0".split()
LONGEST = 0.6  # s of training before a kill


def start(folder: RunFolder, more: list[str]) -> subprocess.Popen[bytes]:
    words = ["train", "--out", str(folder.path), *SETTINGS, *more, *["--resume"] * folder.config.exists()]
    return subprocess.Popen([sys.executable, "-m", "sweeper_rl", *words], stdout=subprocess.DEVNULL)


def disturb(folder: RunFolder, kills: int, more: list[str]) -> int:
    """Every fifth kill comes during start-up. Returns how many left half a file behind."""
    chance, startup, torn = random.Random(0), 1.0, 0
    for number in range(kills):
        boards, began, process = set(folder.path.glob("events.*")), time.monotonic(), start(folder, more)
        if number % 5:
            while set(folder.path.glob("events.*")) == boards and process.poll() is None:
                time.sleep(0.01)
            startup = time.monotonic() - began
        time.sleep(chance.uniform(0, LONGEST if number % 5 else startup))
        if process.poll() is not None:
            raise SystemExit(f"the run ended by itself before kill {number + 1}, with status {process.returncode}")
        process.kill()
        process.wait()
        torn += any(folder.path.glob(".*.part"))
    return torn


def outcome(folder: RunFolder, more: list[str]) -> tuple[dict[str, bytes], list[float]]:
    if start(folder, more).wait():
        raise SystemExit(f"{folder.path} did not finish")
    with POLICY.reading(folder.policy) as (tensors, _):
        return {name: array.tobytes() for name, array in tensors.items()}, folder.read_metrics()["reward"]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `sweeper train`.")
    options.add_argument("--kills", type=int, default=50)
    arguments, more = options.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        whole, killed = RunFolder(Path(scratch, "whole")), RunFolder(Path(scratch, "killed"))
        expected, torn = outcome(whole, more), disturb(killed, arguments.kills, more)
        weights, rewards = (ours == theirs for ours, theirs in zip(outcome(killed, more), expected, strict=True))
    print(f"{arguments.kills} kills, {torn} beside half a file. The same weights: {weights}; rewards: {rewards}")


if __name__ == "__main__":
    main()
