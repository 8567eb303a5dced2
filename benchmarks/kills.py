"""Kill training at random moments, and resume it each time. Does it end with the weights of an undisturbed run?"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from sweeper_rl.drivers.policy_file import POLICY
from sweeper_rl.runs.folder import RunFolder

# A checkpoint after every iteration, so that many kills land inside a write.
SETTINGS = "--steps 3000000 --train.scenes 8 --train.checkpoint_seconds 0 --train.eval_episodes 0".split()
LONGEST = 0.6  # s of training before a kill


class Outcome(NamedTuple):
    weights: dict[str, bytes]
    rewards: list[float]  # of each iteration


def start(folder: RunFolder, more: list[str]) -> subprocess.Popen[bytes]:
    words = ["train", "--out", str(folder.path), *SETTINGS, *more]
    if folder.config.exists():
        words.append("--resume")
    return subprocess.Popen([sys.executable, "-m", "sweeper_rl", *words], stdout=subprocess.DEVNULL)


def disturb(folder: RunFolder, kills: int, more: list[str]) -> int:
    """Every fifth kill comes during start-up. Returns how many left half a file behind."""
    chance = random.Random(0)
    startup = 1.0  # s, as last measured
    torn = 0
    for number in range(kills):
        boards = set(folder.path.glob("events.*"))  # a new TensorBoard file shows that training has begun
        began = time.monotonic()
        process = start(folder, more)
        in_startup = number % 5 == 0
        if not in_startup:
            while set(folder.path.glob("events.*")) == boards and process.poll() is None:
                time.sleep(0.01)
            startup = time.monotonic() - began
        time.sleep(chance.uniform(0, startup if in_startup else LONGEST))
        if process.poll() is not None:
            raise SystemExit(f"the run ended by itself before kill {number + 1}, with status {process.returncode}")
        process.kill()
        process.wait()
        torn += any(folder.path.glob(".*.part"))
    return torn


def outcome(folder: RunFolder, more: list[str]) -> Outcome:
    if start(folder, more).wait():
        raise SystemExit(f"{folder.path} did not finish")
    with POLICY.reading(folder.policy) as (tensors, _):
        return Outcome({name: array.tobytes() for name, array in tensors.items()}, folder.read_metrics()["reward"])


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `sweeper train`.")
    options.add_argument("--kills", type=int, default=50)
    arguments, more = options.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        expected = outcome(RunFolder(Path(scratch, "whole")), more)
        killed = RunFolder(Path(scratch, "killed"))
        torn = disturb(killed, arguments.kills, more)
        found = outcome(killed, more)
    weights = found.weights == expected.weights
    rewards = found.rewards == expected.rewards
    print(f"{arguments.kills} kills, {torn} beside half a file. The same weights: {weights}; rewards: {rewards}")


if __name__ == "__main__":
    main()
