"""One training run: its budget, its live changes, its metrics and its files."""

import math
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sweeper_rl.config.load import START_NAMES, changed, keys, save_config
from sweeper_rl.config.schema import Config, is_live
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.policy_file import save_policy
from sweeper_rl.env.batch import Env
from sweeper_rl.env.episodes import map_sites
from sweeper_rl.env.quick_score import QuickScore
from sweeper_rl.env.training import training_env
from sweeper_rl.errors import UserError
from sweeper_rl.learn.board import Board
from sweeper_rl.learn.cut_log import CutLog, latest
from sweeper_rl.learn.grpo import Grpo
from sweeper_rl.learn.learner import BaseLearner, Iteration, Learner
from sweeper_rl.learn.ppo import Ppo
from sweeper_rl.learn.start import SHAPE, starting_point
from sweeper_rl.runs.checkpoint import Counters, Header, read_header, read_state, save_checkpoint
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.task.events import JOB
from sweeper_rl.task.rewards import term_names, weights
from sweeper_rl.task.score import measures

RECENT = 100  # episodes behind each row's score
CHECK_JOBS = 16
EXPORT_SECONDS = 5.0
LEARNERS: dict[str, Callable[[Config, Any], Learner]] = {"ppo": Ppo, "grpo": Grpo}


def _make_learner(config: Config, make_env: Callable[[Config], Env]) -> BaseLearner:
    if not config.train.is_offline:
        return LEARNERS[config.train.algo](config, make_env(config))
    from sweeper_rl.datasets.reading import read_decisions  # Minari is an extra
    from sweeper_rl.learn.offline import Cloning, Iql

    return (Iql if config.train.algo == "iql" else Cloning)(config, read_decisions(config))


class Training:
    """Call `iterate` until `share_left` is 0, then `close`. Nothing is written until everything has loaded."""

    def __init__(
        self, config: Config, folder: RunFolder, resume: bool = False, make_env: Callable[[Config], Env] = training_env
    ) -> None:
        self.folder = folder
        self._last_tick: float | None = None  # the budget's clock starts with the first iteration
        with ExitStack() as held:
            if resume:
                folder.require_resumable()
                held.enter_context(folder.claimed())
            if resume and folder.checkpoint.exists():
                differences = self._carry_on(config, make_env)
            else:
                folder.require_new()
                self._begin(config, make_env)
                if not resume:
                    held.enter_context(folder.claimed())
                    folder.require_new()  # another run may have come and gone meanwhile
                save_config(self.config, folder.config)
                differences = {}
            self._recent_jobs = np.zeros(0, JOB)
            self._cuts = CutLog()
            self.save()
            self._board = Board(folder.path, self.counters.steps)
            self.change(differences)
            self._held = held.pop_all()

    def _build(self, make_env: Callable[[Config], Env]) -> None:
        torch.set_num_threads(use_threads(self.config.train.threads))
        self.learner = _make_learner(self.config, make_env)

    def _begin(self, config: Config, make_env: Callable[[Config], Env]) -> None:
        self.config, start = starting_point(config)
        self.counters = Counters(tuning=start is not None)
        self._build(make_env)
        if start:
            self.learner.model.take(start)
            print("Starting from a trained policy.", file=sys.stderr)

    def _carry_on(self, config: Config, make_env: Callable[[Config], Env]) -> dict[str, Any]:
        """From the checkpoint. Returns the live keys in which `config` differs from it."""
        self.config, self.counters = read_header(self.folder.checkpoint)
        stored = keys(self.config)
        differences = {name: value for name, value in keys(config).items() if value != stored.get(name)}
        start = self.config.train.start_from
        if start not in START_NAMES and not Path(start).is_absolute():
            differences.pop("train.start_from", None)  # release 1.0.0 stored the path as it was typed
        if self.counters.tuning:  # where `config` keeps the default, the starting policy decided
            defaults = keys(Config())
            differences = {name: x for name, x in differences.items() if name not in SHAPE or x != defaults[name]}
        fixed = [name for name in differences if not (is_live(name) and name in stored)]
        if fixed:
            raise UserError(f"{fixed[0]} cannot change when a run resumes; leave it out, or start a new run")
        self._build(make_env)
        self.learner.load_state(read_state(self.folder.checkpoint, like=self.learner.state()))
        self.folder.keep_metrics(self.counters.iteration)
        return differences

    @property
    def share_left(self) -> float:
        """Of whichever budget runs out first."""
        train = self.config.train
        time_used = self.counters.seconds / (60 * train.minutes) if train.minutes else 0.0
        steps_used = self.counters.steps / train.steps if train.steps else 0.0
        return 0.0 if self.was_given_up else max(1 - max(time_used, steps_used), 0.0)

    @property
    def was_given_up(self) -> bool:
        score = self.counters.check_score
        return score is not None and score < self.config.train.least_score

    def change(self, changes: Mapping[str, Any]) -> None:
        """Use new values from the next iteration on, and record those that differ."""
        before = keys(self.config)
        self.config = changed(self.config, changes)
        after = keys(self.config)
        different = [name for name in changes if after[name] != before[name]]
        if different:
            self.save()  # so that a resumed run has every change that the log shows
        when = {"step": self.counters.steps, "seconds": round(self.counters.seconds, 2)}
        for name in different:
            self.folder.log_change({"name": name, "old": before[name], "new": after[name], **when})

    def iterate(self) -> dict[str, float]:
        """One rollout and update. Returns the row that it adds to metrics.csv."""
        config = self.config
        done = self.counters
        began = self._last_tick or time.monotonic()  # logging and saving count against the budget too
        if done.tuning:
            config = changed(config, {"train.learning_rate": config.train.tuning_rate})
        result = self.learner.iterate(config, self.share_left)
        self._last_tick = time.monotonic()
        seconds = self._last_tick - began

        done.iteration += 1
        done.seconds += seconds
        done.steps += result.steps
        done.decisions += result.decisions
        done.episodes += len(result.ended)

        row = done.figures()
        row["decisions_per_second"] = done.decisions / done.seconds
        row |= self._scores(result)
        row |= self._figures(result)
        row |= self._cuts.add(result.rollouts, self.learner.watches_rollouts)
        row["rules_time"] = result.rules_seconds / seconds
        if config.train.check_at:
            row["check_score"] = self._check_if_due()
        for warning in self._cuts.new_warnings(config.stopping, done.iteration):
            print(f"warning: {warning}", file=sys.stderr)
        self.folder.log_metrics(row)
        self._board.add(row, done.steps)

        if done.seconds - self._saved_at >= self.config.train.checkpoint_seconds:
            self.save()
        elif done.seconds - self._exported_at >= EXPORT_SECONDS:
            self._export()
        return row

    def _check_if_due(self) -> float:
        """The quick score; NaN until there is one."""
        config, done = self.config, self.counters
        if done.check_score is None and 1 - self.share_left >= config.train.check_at:
            sites = list(map_sites(config, config.train.map).values()) if config.train.map else []
            done.check_score = QuickScore(config, CHECK_JOBS, sites).of(self.learner.model.export(config))["score"]
        return math.nan if done.check_score is None else done.check_score

    def _scores(self, result: Iteration) -> dict[str, float]:
        """Means over the latest jobs; NaN until one has ended."""
        self._recent_jobs = latest(self._recent_jobs, result.ended, RECENT)
        scores = measures(self._recent_jobs, self.config.robot, self.config.train.team_size)
        scores["episode_steps"] = scores.pop("steps")
        return {name: float(values.mean()) if len(values) else math.nan for name, values in scores.items()}

    def _figures(self, result: Iteration) -> dict[str, float]:
        """The reward per step, the learner's own figures, and each term's part in that reward."""
        names = term_names(self.config.reward)
        amounts = result.terms / result.steps
        prices = weights(self.config.reward)
        rewards = amounts * prices
        figures = {"reward": float(rewards.sum())} | result.figures
        for group, values in (("reward", rewards), ("term", amounts), ("weight", prices)):
            figures |= {f"{group}/{name}": float(value) for name, value in zip(names, values, strict=True)}
        return figures

    def _export(self) -> None:
        save_policy(self.learner.model.export(self.config), self.folder.policy)
        self._exported_at = self.counters.seconds

    def save(self) -> None:
        save_checkpoint(self.folder.checkpoint, Header(self.config, self.counters), self.learner.state())
        self._export()
        self._saved_at = self.counters.seconds

    def close(self) -> None:
        with self._held, closing(self.learner):
            self.save()
