"""Training from start to report: what `sweeper train` and the policy node's worker both run."""

import math
import shutil
from collections.abc import Callable

from sweeper_rl.control.policy_file import load_policy
from sweeper_rl.core.mapfile import load_map
from sweeper_rl.env.episodes import home_site
from sweeper_rl.learn.training import Training
from sweeper_rl.study.evaluate import Trial, describe, evaluate
from sweeper_rl.study.report import write_report
from sweeper_rl.terminal import progress

EVAL_STEPS = 30_000  # in all, so that the closing evaluation stays under a minute on a large map


def train(training: Training, carry_on: Callable[[dict[str, float]], bool]) -> bool:
    """Iterate until the budget is spent (True) or `carry_on` refuses (False). Either way, leave a checkpoint."""
    try:
        with progress("training") as show:
            while training.share_left > 0:
                row = training.iterate()
                show(1 - training.share_left, _live_figures(row))
                if not carry_on(row):
                    return False
        return True
    finally:
        training.close()


def _live_figures(row: dict[str, float]) -> str:
    speed = f"{row['seconds']:.0f} s, {row['decisions_per_second']:,.0f}/s"
    if math.isnan(row["score"]):
        return f"{speed}, no episode has ended yet"
    return f"{speed}, score {row['score']:.0f}, swept {row['coverage']:.0%}, pace {row['pace90']:.2f}"


def conclude(training: Training) -> str:
    """Evaluate, and write the report. Returns the result in words."""
    config, folder, done = training.config, training.folder, training.counters
    lines = [f"Learned from {done.decisions:,} decisions ({done.steps:,} steps) in {done.seconds:.0f} s."]
    shutil.rmtree(folder.evaluation, ignore_errors=True)  # of an earlier policy, if the run was resumed
    if episodes := config.train.eval_episodes:
        site = home_site(config, load_map(config.train.map)) if config.train.map else None
        episodes = max(min(episodes, EVAL_STEPS // site.max_steps), 1) if site else episodes
        suite = "homes" if site else "rooms"
        trial = Trial(config, load_policy(folder.policy), folder.evaluation, config.train.eval_world, suite, site)
        lines.append(describe(evaluate(trial, episodes)))
    write_report([folder], folder.report)
    return "\n".join([*lines, f"Policy: {folder.policy}", f"Report: {folder.report}"])
