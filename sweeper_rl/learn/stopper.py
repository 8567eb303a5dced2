"""Early stopping: keeps each rollout's account, asks the rules, and prices a cut."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from sweeper_rl.config.learning import RULE_NAMES
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Bools, Floats, Ints, Records
from sweeper_rl.learn.rules import LAST_BATCH, ROLLOUT, RULES, WINDOW, Field, annuity
from sweeper_rl.task.rewards import TERMS, weights

COLUMN = {name: k for k, name in enumerate(TERMS)}
GAINS = [COLUMN[name] for name in ("new_cell", "remove", "approach")]
NONE = np.zeros(0, np.float32)


class Stopper:
    """`open` and `close` a batch. In it, `begin` a rollout, `judge` before each decision, `note` after, and `end`."""

    def __init__(self, slots: int) -> None:
        self.rollouts, self.last = np.zeros(slots, ROLLOUT), np.zeros(1, LAST_BATCH)

    def open(self, config: Config, progress: float) -> None:
        self._settings, self._discount, self._weights = config.stopping, config.train.discount, weights(config.reward)
        self._progress, self._size = progress, config.grpo.size
        self._random = np.random.default_rng([config.train.seed, self.last["batches"][0]])
        self._ended, self.seconds = [self.rollouts[:0]], 0.0
        self._seen: dict[str, list[Floats]] = {"reward": [], "cost": [], "error": [NONE], "checked": [NONE]}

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
        return np.asarray(self.rollouts["horizon"][slots] - self.rollouts["age"][slots])

    def begin(self, slots: Ints, horizons: Ints, numbers: Ints | None = None) -> None:
        """With `numbers`, they are whole groups in order, and the first of each is spared."""
        new = np.zeros(len(slots), ROLLOUT)
        new["horizon"], new["spared"] = horizons, self._random.random(len(slots)) < self._settings.spared
        if numbers is not None:
            new["number"], new["group"] = numbers, numbers // self._size
            new["dither"] = self._random.random(len(slots) // self._size).repeat(self._size)
            new["spared"][:: self._size] = True
        self.rollouts[slots] = new

    def note(self, slots: Ints, terms: Floats) -> Floats:
        """Add a decision's [rollout, term]. Returns its rewards."""
        with self._timed():
            now, paid = self.rollouts.take(slots), terms * self._weights
            rewards, costs = np.einsum("rt->r", paid), -np.einsum("rt->r", np.minimum(paid, 0))
            ring, marked = (np.arange(len(now)), (now["age"] - 1) % WINDOW), terms[:, COLUMN[self._settings.event]]
            now["rewards"][ring], now["costs"][ring] = now["latest"], costs
            now["latest"], now["events"] = rewards, (now["events"] + marked) * (marked > 0)
            now["idle"] = (now["idle"] + 1) * ~(terms[:, GAINS] > 0).any(axis=1)
            now["age"] += 1
            now["steps"] += terms[:, COLUMN["time"]]
            now["earned"] += rewards
            now["surprise"] += rewards - now["value"]
            self.rollouts.put(slots, now)
            self._seen["reward"].append(rewards)
            self._seen["cost"].append(costs)
        return np.asarray(rewards)

    def judge(self, slots: Ints, values: Floats) -> Bools:
        """Which to cut, given the discounted return that the critic still expects of each."""
        if not self._settings.rules:
            return np.zeros(len(slots), bool)
        with self._timed():
            now = self.rollouts.take(slots)
            started, onward = now["age"] > 0, self._discount * values
            self._seen["error"].append((now["latest"] + onward - now["value"])[started])
            now["surprise"] += onward * started
            now["value"] = values
            field = self._field(now)
            self._seen["checked"].append(now["surprise"][field.at_check] / np.sqrt(now["age"][field.at_check]))
            liable = (now["age"] > self._settings.grace * now["horizon"]) & (self.last["batches"] > 0)
            for name in self._settings.rules:
                now["reason"][liable & (now["reason"] == 0) & RULES[name](field)] = 1 + RULE_NAMES.index(name)
            self.rollouts.put(slots, now)
        return np.asarray((now["reason"] > 0) & ~now["spared"])

    def _field(self, rollouts: Records) -> Field:
        return Field(rollouts, self.last[0], self._settings, self._progress, self._discount, self._size)

    def completion(self, slots: Ints) -> Floats:
        """What cut rollouts earn per decision left. It is below every estimate of carrying on: a cut is no way out."""
        now, last, settings = self.rollouts[slots], self.last[0], self._settings
        lately = (now["rewards"].sum(axis=1) + now["latest"]) / np.minimum(now["age"], WINDOW + 1)
        valued = now["value"] / annuity(self.left(slots), self._discount)
        warmth = np.clip(last["taught"] / settings.warmup - 1, 0, 1)
        lowest = np.minimum(np.minimum(lately, valued * (warmth > 0)), min(last["reward"], 0))
        by_penalty = lowest - settings.penalty * last["reward_spread"]
        by_value = valued - settings.value_penalty * last["reward_spread"]
        return np.asarray(by_penalty + warmth * (settings.completion == "value") * (by_value - by_penalty), np.float32)

    def end(self, slots: Ints) -> None:
        self._ended.append(self.rollouts.take(slots))

    def ended(self) -> Records:
        """In this batch."""
        return np.concatenate(self._ended, dtype=ROLLOUT)

    def close(self, taught: bool) -> None:
        last = self.last[0]
        last["taught"] = (last["taught"] + 1) * taught  # a critic that is left behind by the policy goes cold
        if not self._seen["reward"]:
            last["batches"] = 0
            return
        with self._timed():
            rewards, costs, errors, checked = map(np.concatenate, self._seen.values())
            last["reward"], last["reward_spread"], last["cost"] = rewards.mean(), rewards.std(), costs.mean()
            last["batches"] += 1
            if len(errors):
                last["critic_error"] = errors.std()
            if len(checked):
                last["bottom"] = np.quantile(checked, self._field(self.rollouts).share)
