"""What early stopping saves, and GRPO's pace beside PPO's. Each network is scored alone, in the twin.

`short` gives each run the same processor time. `long` gives each the same steps, those of cut rollouts included.
"""

import argparse
import json
import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from compare import print_table

from sweeper_rl.config.load import changed, load_config
from sweeper_rl.config.schema import Config, Task
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.policy_file import Network, save_policy
from sweeper_rl.env.quick_score import QuickScore
from sweeper_rl.env.training import training_env
from sweeper_rl.evaluate.comparison import Estimate
from sweeper_rl.learn.cut_log import CutLog
from sweeper_rl.learn.training import LEARNERS

ROOMS = 64
SNAPSHOTS = 10
Result = dict[str, Any]


class Study(NamedTuple):
    variants: dict[str, tuple[str, dict[str, Any]]]  # a preset, and changes to it; the first is the baseline
    job_steps: int  # in which a network is scored
    goals: tuple[int, ...]  # scores


STUDIES = {
    "short": Study(
        {
            "grpo_plain": ("grpo_plain", {}),
            "grpo_selective": ("grpo_selective", {}),
            "critic_without_cuts": ("grpo_selective", {"stopping.spared": 1}),
            "without_sureness": ("grpo_selective", {"stopping.sureness": 0}),
            "ppo": ("default", {}),
        },
        Task().max_steps,
        (800,),
    ),
    # Given the suite's five minutes, even a random walk finds most of the litter.
    "long": Study(
        {
            "grpo_long": ("grpo_long", {}),
            "grpo_long_selective": ("grpo_long_selective", {}),
            "episodes_of_90_s": ("grpo_long", {"task.max_steps": 900}),
        },
        600,
        (225, 260),
    ),
}


def run(config: Config, study: Study, seconds: float, policy: Path) -> Result:
    """Snapshots are scored afterwards, off the clock."""
    learner = LEARNERS[config.train.algo](config, training_env(config))
    cuts = CutLog()
    snapshots: list[Network] = []
    late: list[dict[str, float]] = []
    curve: Result = {"steps": [], "seconds": []}
    steps, done, began = 0, 0.0, time.process_time()
    while done < 1:
        iteration = learner.iterate(config, 1 - done)
        steps += iteration.steps
        elapsed = time.process_time() - began
        done = steps / config.train.steps if config.train.steps else elapsed / seconds
        if done > 0.5:
            late.append(cuts.add(iteration.rollouts, watching=True))
        if done >= (len(snapshots) + 1) / SNAPSHOTS:
            snapshots.append(learner.model.export())
            curve["steps"].append(steps)
            curve["seconds"].append(elapsed)
    save_policy(snapshots[-1], policy)
    rules = {"task.coverage_goal": Task().coverage_goal, "task.max_steps": study.job_steps}
    rooms = QuickScore(changed(config, rules), ROOMS)
    scores = [rooms.of(network) for network in snapshots]
    figures = {name: _mean([row[name] for row in late]) for name in ("cut_share", "cut_wrongly", "length_share")}
    return curve | {"score": [each["score"] for each in scores], "pace90": scores[-1]["pace90"]} | figures


def _mean(values: list[float]) -> float:
    return math.nan if np.isnan(values).all() else float(np.nanmean(values))


def cost_to(goal: float, result: Result, unit: str) -> float:
    best = np.maximum.accumulate(result["score"])
    k = int(np.searchsorted(best, goal))
    around = slice(max(k - 1, 0), k + 1)
    return float(np.interp(goal, best[around], result[unit][around])) if k < len(best) else math.inf


def row(name: str, results: list[Result], study: Study) -> list[str]:
    finals = [result["score"][-1] for result in results]
    cells = [name, str(len(results)), f"{np.median(finals):.0f}", f"{min(finals):.0f}"]
    cells.append(f"{np.median([result['pace90'] for result in results]):.3f}")
    for goal in study.goals:
        steps, seconds = (np.median([cost_to(goal, x, unit) for x in results]) for unit in ("steps", "seconds"))
        cells.append(f"{steps / 1e6:.2f} M, {seconds:.0f} s" if math.isfinite(steps) else "never")
    shares = (np.median([x[key] for x in results]) for key in ("cut_share", "cut_wrongly", "length_share"))
    return cells + [f"{share:.0%}".replace("nan%", "") for share in shares]


def against_the_baseline(name: str, results: list[Result], baseline: list[Result], study: Study) -> str:
    """Seed by seed, with 95 % intervals."""
    pairs = list(zip(results, baseline, strict=True))
    words = [f"final score {Estimate.of([x['score'][-1] - y['score'][-1] for x, y in pairs]).in_words('+.0f')}"]
    words.append(f"pace90 {Estimate.of([x['pace90'] - y['pace90'] for x, y in pairs]).in_words('+.3f')}")
    for goal in study.goals:
        saved = [1 - cost_to(goal, x, "steps") / cost_to(goal, y, "steps") for x, y in pairs]
        words.append(f"steps saved to {goal}: {Estimate.of(saved).in_words('.0%')}")
    return f"{name}: {'; '.join(words)}"


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("study", choices=STUDIES)
    options.add_argument("--out", type=Path, required=True, help="finished runs in it are kept, so it resumes")
    options.add_argument("--seconds", type=float, default=100, help="for each run of `short`")
    options.add_argument("--seeds", type=int, nargs="+", default=range(5))
    options.add_argument("--runs", nargs="+", help="only these of the study's")
    arguments = options.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(use_threads(1))
    study = STUDIES[arguments.study]
    results: dict[str, list[Result]] = {}
    for name in arguments.runs or study.variants:
        preset, changes = study.variants[name]
        for seed in arguments.seeds:
            file = arguments.out / f"{name}_{arguments.seconds:g}s_{seed}.json"
            if not file.exists():
                config = load_config(preset, changes=changes | {"train.seed": seed, "train.threads": 1})
                file.write_text(json.dumps(run(config, study, arguments.seconds, file.with_suffix(".safetensors"))))
            results.setdefault(name, []).append(json.loads(file.read_text()))
    header = ["median", "seeds", "final score", "worst", "pace90", *(f"to {goal}" for goal in study.goals)]
    print_table([*header, "cut", "wrongly", "length"], [row(name, each, study) for name, each in results.items()])
    (_, baseline), *others = results.items()
    for name, each in others:
        print(against_the_baseline(name, each, baseline, study))


if __name__ == "__main__":
    main()
