"""Training from start to report: what `sweeper train` and the policy node's worker both run."""

import math
import shutil
from collections.abc import Callable
from contextlib import closing

from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.drivers.simple import NetworkDriver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.evaluation import Evaluation, describe, evaluate
from sweeper_rl.learn.training import Training
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.report.page import write_report
from sweeper_rl.runs.checkpoint import Counters
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.terminal import progress

EVAL_STEPS = 30_000  # in all, so that the closing evaluation stays under a minute on a large map


def train(training: Training, carry_on: Callable[[dict[str, float]], bool]) -> bool:
    """Iterate until the budget is spent (True) or `carry_on` refuses (False). Either way, leave a checkpoint."""
    try:
        with closing(training), progress("training") as show:
            while training.share_left > 0:
                row = training.iterate()
                show(1 - training.share_left, _live_figures(row))
                if not carry_on(row):
                    return False
        return True
    except OSError as error:
        raise UserError(
            f"cannot write in {training.folder.path}: {error.strerror}; mend that, and resume from the checkpoint"
        ) from None


def _live_figures(row: dict[str, float]) -> str:
    speed = f"{row['seconds']:.0f} s, {row['decisions_per_second']:,.0f}/s"
    if math.isnan(row["score"]):
        return f"{speed}, no episode has ended yet"
    return f"{speed}, score {row['score']:.0f}, swept {row['coverage']:.0%}, pace {row['pace90']:.2f}"


def conclude(training: Training) -> str:
    """Evaluate, and write the report. Returns the result in words."""
    with training.folder.claimed():
        return _conclude(training.config, training.folder, training.counters)


def _conclude(config: Config, folder: RunFolder, done: Counters) -> str:
    lines = [f"Learned from {done.decisions:,} decisions ({done.steps:,} steps) in {done.seconds:.0f} s."]
    shutil.rmtree(folder.evaluation, ignore_errors=True)  # of an earlier policy, if the run was resumed
    episodes = config.train.eval_episodes
    if episodes:
        site = home_site(config, load_map(config.train.map)) if config.train.map else None
        if site:
            episodes = max(min(episodes, EVAL_STEPS // site.max_steps), 1)
        suite = "homes" if site else "rooms"
        driver = NetworkDriver(load_policy(folder.policy))
        spec = Evaluation(config, driver, folder.evaluation, config.train.eval_world, suite, site)
        lines.append(describe(evaluate(spec, episodes)))
    write_report([folder], folder.report)
    return "\n".join([*lines, f"Policy: {folder.policy}", f"Report: {folder.report}"])
