"""A search over reward weights for the best median score. The reward itself is never looked at."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import optuna
from optuna.distributions import FloatDistribution
from optuna.trial import create_trial

from sweeper_rl.config.load import changed, keys, load_config, save_config
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.sweep.local import Place
from sweeper_rl.sweep.runner import register_trials, run_trials
from sweeper_rl.sweep.trial import Trial, config_file

Ranges = dict[str, list[float]]  # [low, high] by key; lists, as sweep.json gives them back
AT_RANDOM = 6  # candidates, before results guide the search
CHECK_AT = 0.3  # share of its budget at which a trial may be given up, with --stop-early
TO_COMPARE = 3  # trials that must have been checked before any is given up


class Candidate(NamedTuple):
    trials: list[Trial]
    point: dict[str, float]  # its weights, as the sampler sees them


def read_ranges(words: Sequence[str], config: Config) -> Ranges:
    ranges = {}
    for word in words:
        name, _, span = word.lower().partition("=")
        try:
            low, high = sorted(map(float, span.split(":")))
        except ValueError:
            low = high = math.nan
        if not (name.startswith("reward.") and low < high):
            raise UserError(f"--search {word} is not a weight with two different ends; write reward.collision=-1:-0.1")
        for end in (low, high):
            changed(config, {name: end}, "--search")
        ranges[name] = [low, high]
    return ranges


def least_score(earlier: Sequence[float]) -> float:
    """For a trial to go on at its check: the median of the earlier trials' scores at theirs."""
    return float(np.median(earlier)) if len(earlier) >= TO_COMPARE else 0.0


def search(base: list[Trial], ranges: Ranges, candidates: int, place: Place, jobs: int | None) -> list[list[Trial]]:
    """Returns the trials of the base config, of each candidate, and of the winner again.

    The best of many noisy scores is partly luck, so the winner's own figure comes from new seeds.
    """
    proposer = Proposer(base, ranges)
    run_trials(chain(base, proposer.trials(candidates)), len(base) * (candidates + 1), place, jobs)
    groups = [base, *(candidate.trials for candidate in proposer.tried)]
    winner = _winner(groups)
    if winner is None:
        return groups
    home = winner.home.with_name(f"{winner.home.name}_again")
    config = changed(load_config(winner.config), {"train.least_score": 0})
    again = register_trials(home, config, [trial.seed + len(base) for trial in base])
    run_trials(again, len(again), place, jobs)
    weights = {f"reward.{name}": "" for name, _ in config.reward} | {"task.terms": ""}
    save_config(config, home.with_name("best.yaml"), weights)
    return [*groups, again]


def _winner(groups: list[list[Trial]]) -> Trial | None:
    """A trial of the group with the best median score."""
    scores = {}
    for trials in groups:
        score = _median_score(trials)
        if score is not None and not any(trial.was_given_up for trial in trials):
            scores[trials[0]] = score
    return max(scores, key=scores.__getitem__, default=None)


class Proposer:
    """Each candidate's weights, from the scores of those that have finished by then."""

    def __init__(self, base: list[Trial], ranges: Ranges) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._out = base[0].home.parent
        self._base = load_config(base[0].config)
        self._base_trials = base
        self._seeds = [trial.seed for trial in base]
        # Weights of one sign differ by factors, so such a range is searched by the logarithm of its size.
        self._signs = {name: -1 if high < 0 else 1 for name, (_, high) in ranges.items()}
        sizes = {name: sorted(self._signs[name] * end for end in ends) for name, ends in ranges.items()}
        self._space = {name: FloatDistribution(low, high, log=low > 0) for name, (low, high) in sizes.items()}
        self.tried: list[Candidate] = []

    def trials(self, candidates: int) -> Iterator[Trial]:
        for number in range(1, candidates + 1):
            home = self._out / f"candidate_{number:03d}"
            settings = self._stored_settings(home) if config_file(home).exists() else self._new_settings(number)
            trials = register_trials(home, changed(self._base, settings), self._seeds)
            point = {name: self._signs[name] * settings[name] for name in self._space}
            self.tried.append(Candidate(trials, point))
            yield from trials

    def _stored_settings(self, home: Path) -> dict[str, float]:
        stored = keys(load_config(config_file(home)))
        return {name: stored[name] for name in (*self._space, "train.least_score")}

    def _new_settings(self, number: int) -> dict[str, float]:
        earlier = chain(self._base_trials, *(candidate.trials for candidate in self.tried))
        checks = [score for trial in earlier if (score := trial.check_score()) is not None]
        return self._propose(number) | {"train.least_score": least_score(checks)}

    def _propose(self, number: int) -> dict[str, float]:
        sampler = optuna.samplers.TPESampler(n_startup_trials=AT_RANDOM, seed=number)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for candidate in self.tried:
            score = _median_score(candidate.trials)
            if score is not None:
                study.add_trial(create_trial(params=candidate.point, distributions=dict(self._space), value=score))
        point = study.ask(dict(self._space)).params
        return {name: self._signs[name] * size for name, size in point.items()}


def _median_score(trials: list[Trial]) -> float | None:
    """None unless all have finished."""
    summaries = [trial.summary() for trial in trials]
    scores = [summary["score"] for summary in summaries if summary]
    return float(np.median(scores)) if len(scores) == len(trials) else None
