"""What early stopping saves: PPO and GRPO with and without it, and what each rule adds. Scored in the twin.

The budget is wall time, so run it on a quiet machine. The steps of cut rollouts count.
"""

import argparse
import json
import math
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from compare import print_table

from sweeper_rl.config.learning import RULE_NAMES
from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.actions import MENU
from sweeper_rl.drivers.policy_file import Network, load_policy
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import evaluation_rooms
from sweeper_rl.learn.training import Training
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.task.score import measures

ROOMS = 48
SNAPSHOTS = 8
GOALS = 700, 760  # scores
LATE = "cut_share", "cut_wrongly", "rules_time"
Variants = dict[str, tuple[str, dict[str, Any]]]  # a preset, and changes to it


class Snapshot(NamedTuple):
    metrics: dict[str, float]
    policy: Path


def switched(*rules: str) -> dict[str, Any]:
    return {f"stopping.{name}": name in rules for name in RULE_NAMES}


ALGORITHMS: Variants = {
    "ppo": ("map", {}),
    "ppo_stopping": ("map", switched(*RULE_NAMES[:4]) | {"stopping.completion": "value"}),
    "grpo_plain": ("grpo_plain", {}),
    "grpo_selective": ("grpo_selective", {}),
}
# The critic shares the actor's layers, so it may help or hinder without any cut.
RULES: Variants = {"critic_alone": ("grpo_selective", {"stopping.spared": 1})}
RULES |= {name: ("grpo_selective", switched(name)) for name in RULE_NAMES}


class Rooms:
    """The first rooms of the suite, driven by the network alone.

    It draws its actions as in training: with no recovery, the likeliest action gets stuck, and the score is noisy.
    """

    def __init__(self) -> None:
        sites, self._episodes = evaluation_rooms(load_config("map"), ROOMS)
        self._env = SimEnv(load_config("map"), sites, "twin", ROOMS)

    def score(self, network: Network) -> float:
        env = self._env
        random = np.random.default_rng(0)
        for slot, episode in enumerate(self._episodes):
            env.start(slot, episode)
        while env.active.any():
            logits = network.outputs(env.observations)
            env.step(MENU[(logits + random.gumbel(size=logits.shape)).argmax(axis=1)])
        return float(measures(env.jobs, env.config.robot)["score"].mean())


def run(config: Config, rooms: Rooms, count: int) -> dict[str, Any]:
    """Snapshots are scored afterwards, off the clock. They are closer together early, where the score moves."""
    with tempfile.TemporaryDirectory() as path:
        training = Training(config, RunFolder(path))
        rows = []
        snapshots: list[Snapshot] = []
        while training.share_left:
            rows.append(training.iterate())
            if 1 - training.share_left >= ((len(snapshots) + 1) / count) ** 2:
                training.save()
                kept = training.folder.policy.rename(Path(path, str(len(snapshots))))
                snapshots.append(Snapshot(rows[-1], kept))
        training.close()
        curves = {name: [snapshot.metrics[name] for snapshot in snapshots] for name in ("steps", "seconds")}
        curves["score"] = [rooms.score(load_policy(snapshot.policy)) for snapshot in snapshots]
    late = rows[-max(len(rows) // 10, 1) :]
    return curves | {name: float(np.mean([row[name] for row in late])) for name in LATE}


def cost_to(goal: float, result: dict[str, Any], unit: str) -> float:
    best = np.maximum.accumulate(result["score"])
    k = int(np.searchsorted(best, goal))
    around = slice(max(k - 1, 0), k + 1)
    return float(np.interp(goal, best[around], result[unit][around])) if k < len(best) else math.inf


def row(name: str, results: list[dict[str, Any]]) -> list[str]:
    finals = [result["score"][-1] for result in results]
    cells = [name, f"{np.median(finals):.0f}", f"{min(finals):.0f}"]
    cells.append(f"{np.median([result['steps'][-1] for result in results]) / 1e6:.1f} M")
    for goal in GOALS:
        steps, seconds = (np.median([cost_to(goal, x, unit) for x in results]) for unit in ("steps", "seconds"))
        reached = f"{steps / 1e6:.2f} M, {seconds:.0f} s" if math.isfinite(steps) else "never"
        has_curve = len(results[0]["score"]) > 1
        cells.append(reached if has_curve else "")
    return cells + [f"{np.median([x[key] for x in results]):.1%}".replace("nan%", "") for key in LATE]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--out", type=Path, required=True, help="finished runs in it are kept, so it resumes")
    options.add_argument("--minutes", type=float, default=1.5, help="for each run")
    options.add_argument("--threads", type=int, default=1, help="for each run")
    options.add_argument("--seeds", type=int, default=5, help="for the algorithms")
    options.add_argument("--rule-seeds", type=int, default=3, help="for each rule alone")
    arguments = options.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    rooms = Rooms()
    results: dict[str, list[dict[str, Any]]] = {}
    for variants, seeds, count in ((ALGORITHMS, arguments.seeds, SNAPSHOTS), (RULES, arguments.rule_seeds, 1)):
        for seed in range(seeds):
            for name, (preset, changes) in variants.items():
                file = arguments.out / f"{name}_{arguments.minutes:g}min_{arguments.threads}_{seed}.json"
                if not file.exists():
                    budget = {
                        "train.minutes": arguments.minutes,
                        "train.threads": arguments.threads,
                        "train.seed": seed,
                    }
                    file.write_text(json.dumps(run(load_config(preset, changes=changes | budget), rooms, count)))
                results.setdefault(name, []).append(json.loads(file.read_text()))
    header = ["median of seeds", "final score", "worst", "steps", *(f"to {goal}" for goal in GOALS)]
    print_table([*header, "cut, late", "wrongly", "rules' time"], [row(*pair) for pair in results.items()])


if __name__ == "__main__":
    main()
