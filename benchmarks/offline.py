"""Offline learning: from the shipped network's episodes, and from a mix of good, poor and random ones.

Each network is scored alone in the twin, taking its likeliest action.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from compare import print_table, train

from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.catalogue import BEST
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.env.quick_score import QuickScore

ROOMS = 100
MIX = "good_50", "poor_50", "random_50"
RUNS = {  # the data sets, and the flags
    "iql_on_200": (("good_200",), "--algo iql"),
    "bc_on_200": (("good_200",), "--algo bc"),
    "iql": (MIX, "--algo iql"),
    "iql_without_favour": (MIX, "--algo iql --offline.favour 0"),
    "bc": (MIX, "--algo bc"),
    "bc_best_tenth": (MIX, "--algo bc --offline.best_share 0.1"),
    "bc_with_favour": (MIX, "--algo bc --offline.favour 6"),
}


def record(out: Path) -> None:
    poor = train(out / "poor_policy", "--steps", "600000", "--train.scenes", "32", "--train.threads", "1").policy
    sources = {
        "good_200": ["pretrained", "--episodes", "200"],
        "good_50": ["pretrained", "--episodes", "50"],
        "poor_50": [str(poor), "--policy.sampled", "true", "--episodes", "50"],
        "random_50": ["random", "--episodes", "50"],
    }
    for seed, (name, words) in enumerate(sources.items()):
        if not (out / name).exists():
            command = [sys.executable, "-m", "sweeper_rl", "record", "--out", str(out / name), "--seed", str(seed)]
            subprocess.run([*command, "--policy", *words], check=True, stdout=sys.stderr)


def row(name: str, policies: list[Path], rooms: QuickScore) -> list[str]:
    results = [rooms.of_actor(load_policy(policy).act) for policy in policies]
    scores = [result["score"] for result in results]
    cells = [name, str(len(results)), f"{np.median(scores):.0f} ({min(scores):.0f} to {max(scores):.0f})"]
    return [*cells, *(f"{np.median([x[key] for x in results]):.2f}" for key in ("pace90", "finished"))]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", type=Path, required=True, help="finished runs in it are kept, so it resumes")
    options.add_argument("--minutes", default="1", help="of one core, for each run")
    options.add_argument("--seeds", nargs="+", default=["0", "1", "2"])
    options.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    arguments = options.parse_args()
    out = arguments.out
    record(out)
    rooms = QuickScore(Config(), ROOMS)
    rows = [row("pretrained", [BEST], rooms)]
    for name in arguments.runs:
        sets, flags = RUNS[name]
        words = [*flags.split(), "--minutes", arguments.minutes, "--train.threads", "1"]
        words += ["--data", *(str(out / each) for each in sets)]
        runs = [train(out / f"{name}_{arguments.minutes}min_{x}", *words, "--seed", x) for x in arguments.seeds]
        rows.append(row(name, [run.policy for run in runs], rooms))
    print_table(["median", "seeds", "score", "pace90", "finished"], rows)


if __name__ == "__main__":
    main()
