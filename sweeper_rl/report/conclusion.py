"""Training from start to report: what `sweeper train` and the policy node's worker both run."""

import math
import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.drivers.simple import NetworkDriver
from sweeper_rl.env.episodes import map_sites
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.evaluation import Evaluation, evaluate, evaluate_maps
from sweeper_rl.evaluate.summary import Figures, describe
from sweeper_rl.learn.training import Training
from sweeper_rl.maps.map_folder import is_map_folder
from sweeper_rl.report.page import write_report
from sweeper_rl.runs.checkpoint import Counters
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.terminal import progress

GIVEN_UP_EPISODES = 4  # or scoring a hopeless policy would take longer than its training did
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
    if "policy_loss" in row:  # offline, no robot drives
        return f"{speed}, loss {row['policy_loss']:.3f}"
    if math.isnan(row["score"]):
        return f"{speed}, no episode has ended yet"
    return f"{speed}, score {row['score']:.0f}, swept {row['coverage']:.0%}, pace {row['pace90']:.2f}"


def conclude(training: Training) -> str:
    """Evaluate, and write the report. Returns the result in words."""
    with training.folder.claimed():
        config, done = training.config, training.counters
        if not training.was_given_up:
            return _conclude(config, training.folder, done)
        brief = changed(config, {"train.eval_episodes": min(config.train.eval_episodes, GIVEN_UP_EPISODES)})
        reason = f"Given up, as its quick score of {done.check_score:.0f} is below train.least_score."
        return f"{reason}\n{_conclude(brief, training.folder, done)}"


def _conclude(config: Config, folder: RunFolder, done: Counters) -> str:
    lines = [f"Learned from {done.decisions:,} decisions ({done.steps:,} steps) in {done.seconds:.0f} s."]
    shutil.rmtree(folder.evaluation, ignore_errors=True)  # of an earlier policy, if the run was resumed
    if config.train.eval_episodes:
        lines.append(describe(_evaluate(config, folder)))
    write_report([folder], folder.report)
    return "\n".join([*lines, f"Policy: {folder.policy}", f"Report: {folder.report}"])


def _evaluate(config: Config, folder: RunFolder) -> Figures:
    """In unseen rooms, or on the run's own maps: as many of them, and as often, as `EVAL_STEPS` allow."""
    train = config.train
    driver = NetworkDriver(load_policy(folder.policy))
    spec = Evaluation(config, driver, folder.evaluation, train.eval_world, both_ways=True)
    if not train.map:
        return evaluate(spec, train.eval_episodes)
    sites = map_sites(config, train.map)
    mean_steps = sum(site.max_steps for site in sites.values()) // len(sites)
    jobs = max(min(train.eval_episodes, EVAL_STEPS // mean_steps), 1)
    specs = {name: replace(spec, suite="homes", site=site) for name, site in list(sites.items())[:jobs]}
    if is_map_folder(train.map):
        return evaluate_maps(specs, jobs // len(specs))
    return evaluate(next(iter(specs.values())), jobs)
