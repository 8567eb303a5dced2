"""Early stopping: keeps each rollout's account, asks the rules, and prices a cut."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Bools, Floats, Ints, Records
from sweeper_rl.learn.rules import (
    AT_CHECKS,
    LAST_BATCH,
    NOT_CUT,
    ROLLOUT,
    RULES,
    WINDOW,
    Running,
    discounted_length,
    reason_for,
)
from sweeper_rl.task.rewards import TERMS, weights

COLUMN = {name: k for k, name in enumerate(TERMS)}
NEW_CELL = COLUMN["new_cell"]
REMOVE = COLUMN["remove"]
APPROACH = COLUMN["approach"]
TIME = COLUMN["time"]


@dataclass
class _Samples:
    """What a batch has shown so far, as an array for each decision. `close` sums it up for the next batch."""

    rewards: list[Floats] = field(default_factory=list)
    costs: list[Floats] = field(default_factory=list)
    critic_errors: list[Floats] = field(default_factory=list)
    surprises_at_checks: list[Floats] = field(default_factory=list)  # over the root of the age


def _joined(arrays: list[Floats]) -> Floats:
    return np.concatenate(arrays) if arrays else np.zeros(0)


@kernel
def _note_all(
    rollouts: Records, slots: Ints, terms: Floats, prices: Floats, marked: int, rewards: Floats, costs: Floats
) -> None:
    """Add [rollout, term] amounts to these slots' accounts, and fill in their `rewards` and `costs`."""
    for k in range(len(slots)):
        rollout = rollouts[slots[k]]
        amounts = terms[k]
        for term in range(len(prices)):
            rewards[k] += amounts[term] * prices[term]
            costs[k] -= min(amounts[term] * prices[term], 0)
        ring = (rollout.age - 1) % WINDOW
        rollout.rewards[ring] = rollout.latest
        rollout.costs[ring] = costs[k]
        rollout.latest = rewards[k]
        rollout.events = rollout.events + amounts[marked] if amounts[marked] > 0 else 0
        gained = False
        for term in (NEW_CELL, REMOVE, APPROACH):
            gained |= amounts[term] * prices[term] > 0
        rollout.idle = 0 if gained else rollout.idle + 1
        rollout.age += 1
        rollout.steps += amounts[TIME]
        rollout.earned += rewards[k]
        rollout.surprise += rewards[k] - rollout.value


class Stopper:
    """`open` and `close` a batch. In it, `begin` a rollout, `judge` before each decision, `note` after, and `end`."""

    def __init__(self, slots: int) -> None:
        self.rollouts = np.zeros(slots, ROLLOUT)
        self.last = np.zeros(1, LAST_BATCH)
        # Compile the kernel before the budget's clock starts.
        empty = np.zeros(0, np.float32)
        _note_all(self.rollouts, np.zeros(0, int), empty.reshape(0, 1), empty, 0, empty, empty)

    def open(self, config: Config, progress: float) -> None:
        """`progress` is through the budget, from 0 to 1."""
        self._settings = config.stopping
        self._discount = config.train.discount
        self._weights = weights(config.reward)
        self._group_size = config.grpo.size
        self._progress = progress
        self._random = np.random.default_rng([config.train.seed, self.last["batches"][0]])
        self._ended = [self.rollouts[:0]]
        self._samples = _Samples()
        self.seconds = 0.0  # spent on the rules in this batch

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began

    @property
    def watching(self) -> bool:
        return bool(self.rollouts["horizon"].any())

    def forget(self) -> None:
        self.rollouts[:] = 0

    def left(self, slots: Ints) -> Ints:
        """Decisions to the horizon."""
        return np.asarray(self.rollouts["horizon"][slots] - self.rollouts["age"][slots])

    def begin(self, slots: Ints, horizons: Ints, numbers: Ints | None = None) -> None:
        """With `numbers`, they are whole groups in order, and the first of each is spared."""
        new = np.zeros(len(slots), ROLLOUT)
        new["horizon"] = horizons
        new["spared"] = self._random.random(len(slots)) < self._settings.spared
        if numbers is not None:
            new["number"] = numbers
            new["group"] = numbers // self._group_size
            new["dither"] = self._random.random(len(slots) // self._group_size).repeat(self._group_size)
            new["spared"][:: self._group_size] = True
        self.rollouts[slots] = new

    def note(self, slots: Ints, terms: Floats) -> Floats:
        """Add a decision's [rollout, term]. Returns its rewards."""
        with self._timed():
            rewards, costs = np.zeros((2, len(slots)), np.float32)
            amounts = np.ascontiguousarray(terms, np.float32)
            _note_all(self.rollouts, slots, amounts, self._weights, COLUMN[self._settings.event], rewards, costs)
            self._samples.rewards.append(rewards)
            self._samples.costs.append(costs)
        return np.asarray(rewards)

    def judge(self, slots: Ints, values: Floats) -> Bools:
        """Which to cut, given the discounted return that the critic still expects of each."""
        if not self._settings.rules:
            return np.zeros(len(slots), bool)
        with self._timed():
            now = self.rollouts.take(slots)
            started = now["age"] > 0
            onward = self._discount * values
            self._samples.critic_errors.append((now["latest"] + onward - now["value"])[started])
            now["surprise"] += np.where(started, onward, 0)
            now["value"] = values

            running = self._running(now)
            at_check = running.at_check
            any_at_check = at_check.any()
            if any_at_check:
                self._samples.surprises_at_checks.append(now["surprise"][at_check] / np.sqrt(now["age"][at_check]))
            liable = (now["age"] > self._settings.grace * now["horizon"]) & (now["reason"] == NOT_CUT)
            liable &= self.last["batches"] > 0  # the rules compare with the last batch
            liable &= running.is_beyond_hope
            for name in reversed(self._settings.rules):  # so that the first to fire is the reason
                if any_at_check or name not in AT_CHECKS:
                    now["reason"][liable & RULES[name](running)] = reason_for(name)
            self.rollouts.put(slots, now)
        return np.asarray((now["reason"] != NOT_CUT) & ~now["spared"])

    def _running(self, rollouts: Records) -> Running:
        return Running(rollouts, self.last[0], self._settings, self._progress, self._discount, self._group_size)

    def completion(self, slots: Ints) -> Floats:
        """What cut rollouts earn per decision left. It is below every estimate of carrying on: a cut is no way out."""
        now = self.rollouts[slots]
        last = self.last[0]
        settings = self._settings
        recent_rate = (now["rewards"].sum(axis=1) + now["latest"]) / np.minimum(now["age"], WINDOW + 1)
        critic_rate = now["value"] / discounted_length(self.left(slots), self._discount)
        # Trust in the critic grows from 0, at the end of its warm-up, to 1 after as long again.
        trust = np.clip(last["taught"] / settings.warmup - 1, 0, 1)

        lowest_rate = np.minimum(recent_rate, min(last["reward"], 0), dtype=np.float64)
        if trust > 0:
            lowest_rate = np.minimum(lowest_rate, critic_rate)
        rate = lowest_rate - settings.penalty * last["reward_spread"]
        if settings.completion == "value":
            by_value = critic_rate - settings.value_penalty * last["reward_spread"]
            rate += trust * (by_value - rate)
        return np.asarray(rate, np.float32)

    def end(self, slots: Ints) -> None:
        self._ended.append(self.rollouts.take(slots))

    def ended(self) -> Records:
        """In this batch."""
        return np.concatenate(self._ended, dtype=ROLLOUT)

    def close(self, trains_critic: bool) -> None:
        """Sum the batch up, for the rules to judge the next one by."""
        last = self.last[0]
        samples = self._samples
        last["taught"] = last["taught"] + 1 if trains_critic else 0  # a critic that the policy leaves behind goes cold
        if not samples.rewards:
            last["batches"] = 0
            return
        with self._timed():
            rewards = _joined(samples.rewards)
            last["reward"] = rewards.mean()
            last["reward_spread"] = rewards.std()
            last["cost"] = _joined(samples.costs).mean()
            last["batches"] += 1
            errors = _joined(samples.critic_errors)
            if len(errors):
                last["critic_error"] = errors.std()
            surprises = _joined(samples.surprises_at_checks)
            if len(surprises):
                last["bottom"] = np.quantile(surprises, self._running(self.rollouts).share)
