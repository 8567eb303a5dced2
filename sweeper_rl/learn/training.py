"""One training run: its budget, its live changes, its metrics and its files."""

import math
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import torch

from sweeper_rl.config.load import START_NAMES, changed, keys, save_config
from sweeper_rl.config.schema import Config, is_live
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.drivers.catalogue import starting_network
from sweeper_rl.drivers.policy_file import save_policy
from sweeper_rl.env.batch import Env, training_env
from sweeper_rl.errors import UserError
from sweeper_rl.learn.board import Board
from sweeper_rl.learn.checkpoint import Counters, read_header, restore, save_checkpoint
from sweeper_rl.learn.cut_log import CutLog, latest
from sweeper_rl.learn.grpo import Grpo
from sweeper_rl.learn.learner import Iteration, Learner
from sweeper_rl.learn.ppo import Ppo
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.task.rewards import term_names, weights
from sweeper_rl.task.score import measures

RECENT = 100  # episodes behind each row's score
EXPORT_SECONDS = 5.0
LEARNERS: dict[str, Callable[[Config, Any], Learner]] = {"ppo": Ppo, "grpo": Grpo}


class Training:
    """Call `iterate` until `share_left` is 0, then `close`. Nothing is written until everything has loaded."""

    def __init__(
        self, config: Config, folder: RunFolder, resume: bool = False, make_env: Callable[[Config], Env] = training_env
    ) -> None:
        self.folder, self._clock = folder, 0.0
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
                save_config(config, folder.config)
                differences = {}
            self._recent, self._cuts = self.learner.env.jobs[:0], CutLog()
            self.save()
            self._board = Board(folder.path, self.counters.steps)
            self.change(differences)
            self._held = held.pop_all()

    def _build(self, make_env: Callable[[Config], Env]) -> None:
        torch.set_num_threads(use_threads(self.config.train.threads))
        self.learner = LEARNERS[self.config.train.algo](self.config, make_env(self.config))

    def _begin(self, config: Config, make_env: Callable[[Config], Env]) -> None:
        start = starting_network(config)
        self.config, self.counters = config, Counters(tuning=start is not None)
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
        if fixed := [name for name in differences if not (is_live(name) and name in stored)]:
            raise UserError(f"{fixed[0]} cannot change when a run resumes; leave it out, or start a new run")
        self._build(make_env)
        restore(self.folder.checkpoint, self.learner)
        self.folder.keep_metrics(self.counters.iteration)
        return differences

    @property
    def share_left(self) -> float:
        """Of whichever budget runs out first."""
        train, done = self.config.train, self.counters
        budgets = (done.seconds, 60 * train.minutes), (done.steps, train.steps)
        return max(1 - max((used / budget for used, budget in budgets if budget), default=0.0), 0.0)

    def change(self, changes: Mapping[str, Any]) -> None:
        """Use new values from the next iteration on, and record those that differ."""
        before, self.config = keys(self.config), changed(self.config, changes)
        after, done = keys(self.config), self.counters
        if different := [name for name in changes if after[name] != before[name]]:
            self.save()  # so that a resumed run has every change that the log shows
        for name in different:
            change = {"name": name, "old": before[name], "new": after[name], "step": done.steps}
            self.folder.log_change(change | {"seconds": round(done.seconds, 2)})

    def iterate(self) -> dict[str, float]:
        """One rollout and update. Returns the row that it adds to metrics.csv."""
        config, done = self.config, self.counters
        self._clock = self._clock or time.monotonic()
        if done.tuning:
            config = changed(config, {"train.learning_rate": config.train.tuning_rate})
        result = self.learner.iterate(config, self.share_left)
        before, self._clock = self._clock, time.monotonic()
        done.iteration += 1
        done.seconds += self._clock - before
        done.steps += result.steps
        done.decisions += result.decisions
        done.episodes += len(result.ended)
        row = done.figures() | {"decisions_per_second": done.decisions / done.seconds} | self._figures(result)
        row |= self._cuts.add(result.rollouts, self.learner.stopper.watching) | {
            "rules_time": result.rules_seconds / (self._clock - before)
        }
        for warning in self._cuts.new_warnings(config.stopping, done.iteration):
            print(f"warning: {warning}", file=sys.stderr)
        self.folder.log_metrics(row)
        self._board.add(row, done.steps)
        if done.seconds - self._saved_at >= self.config.train.checkpoint_seconds:
            self.save()
        elif done.seconds - self._exported_at >= EXPORT_SECONDS:
            self._export()
        return row

    def _figures(self, result: Iteration) -> dict[str, float]:
        self._recent = latest(self._recent, result.ended, RECENT)
        scores = measures(self._recent, self.config.robot)
        scores["episode_steps"] = scores.pop("steps")
        figures = {name: float(values.mean()) if len(values) else math.nan for name, values in scores.items()}
        names, amounts, prices = (
            term_names(self.config.reward),
            result.terms / result.steps,
            weights(self.config.reward),
        )
        figures |= {"reward": float((amounts * prices).sum())} | result.figures
        for group, values in (("reward", amounts * prices), ("term", amounts), ("weight", prices)):
            figures |= {f"{group}/{name}": float(value) for name, value in zip(names, values, strict=True)}
        return figures

    def _export(self) -> None:
        save_policy(self.learner.model.export(), self.folder.policy)
        self._exported_at = self.counters.seconds

    def save(self) -> None:
        save_checkpoint(self.folder.checkpoint, self.config, self.counters, self.learner)
        self._export()
        self._saved_at = self.counters.seconds

    def close(self) -> None:
        with self._held, closing(self.learner.env):
            self.save()
