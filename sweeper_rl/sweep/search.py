"""A search over reward weights for the best median score. The reward itself is never looked at."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import optuna
from optuna.distributions import FloatDistribution
from optuna.trial import create_trial

from sweeper_rl.config.load import changed, keys, load_config, save_config
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.sweep.local import Place
from sweeper_rl.sweep.runner import enter, run_trials
from sweeper_rl.sweep.trial import Trial

Ranges = dict[str, list[float]]
AT_RANDOM = 6  # candidates, before results guide the search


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


def search(base: list[Trial], ranges: Ranges, candidates: int, place: Place, jobs: int | None) -> list[list[Trial]]:
    """Returns the trials of the base config, of each candidate, and of the winner again.

    The best of many noisy scores is partly luck, so the winner's own figure comes from new seeds.
    """
    proposer = Proposer(base, ranges)
    run_trials(chain(base, proposer.trials(candidates)), len(base) * (candidates + 1), place, jobs)
    groups = [base, *proposer.tried]
    scores = {trials[0]: score for trials in groups if (score := _median(trials)) is not None}
    if not scores:
        return groups
    winner = max(scores, key=scores.__getitem__)
    home, config = winner.home.with_name(f"{winner.home.name}_again"), load_config(winner.config)
    again = enter(home, config, [trial.seed + len(base) for trial in base])
    run_trials(again, len(again), place, jobs)
    weights = {f"reward.{name}": "" for name, _ in config.reward} | {"task.terms": ""}
    save_config(config, home.with_name("best.yaml"), weights)
    return [*groups, again]


class Proposer:
    def __init__(self, base: list[Trial], ranges: Ranges) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._out, self._base, self._seeds = base[0].home.parent, load_config(base[0].config), [x.seed for x in base]
        # Weights of one sign differ by factors, so such a range is searched by the logarithm of its size.
        self._signs = {name: -1 if high < 0 else 1 for name, (_, high) in ranges.items()}
        sizes = {name: sorted(self._signs[name] * end for end in ends) for name, ends in ranges.items()}
        self._space = {name: FloatDistribution(low, high, log=low > 0) for name, (low, high) in sizes.items()}
        self.tried: list[list[Trial]] = []
        self._points: list[dict[str, float]] = []

    def trials(self, candidates: int) -> Iterator[Trial]:
        for number in range(1, candidates + 1):
            home = self._out / f"candidate_{number:03d}"
            weights = self._weights(Trial(home, 0)) if Trial(home, 0).config.exists() else self._propose(number)
            self.tried.append(enter(home, changed(self._base, weights), self._seeds))
            self._points.append({name: self._signs[name] * x for name, x in weights.items()})
            yield from self.tried[-1]

    def _weights(self, trial: Trial) -> dict[str, float]:
        stored = keys(load_config(trial.config))
        return {name: stored[name] for name in self._space}

    def _propose(self, number: int) -> dict[str, float]:
        sampler = optuna.samplers.TPESampler(n_startup_trials=AT_RANDOM, seed=number)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trials, point in zip(self.tried, self._points, strict=True):
            if (score := _median(trials)) is not None:
                study.add_trial(create_trial(params=point, distributions=dict(self._space), value=score))
        return {name: self._signs[name] * x for name, x in study.ask(dict(self._space)).params.items()}


def _median(trials: list[Trial]) -> float | None:
    summaries = [trial.summary() for trial in trials]
    return float(np.median([x["score"] for x in summaries if x])) if all(summaries) else None
