"""Early stopping: keeps each rollout's account, asks the rules, and prices a cut."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from sweeper_rl.config.learning import RULE_NAMES
from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import kernel
from sweeper_rl.core.types import Bools, Floats, Ints, Records
from sweeper_rl.learn.rules import AT_CHECKS, LAST_BATCH, ROLLOUT, RULES, WINDOW, Field, annuity
from sweeper_rl.task.rewards import TERMS, weights

COLUMN = {name: k for k, name in enumerate(TERMS)}
FLOOR, LITTER, ROUTE, TIME = (COLUMN[name] for name in ("new_cell", "remove", "approach", "time"))
NONE = np.zeros(0, np.float32)


@kernel
def _note_all(
    rollouts: Records, slots: Ints, terms: Floats, prices: Floats, marked: int, rewards: Floats, costs: Floats
) -> None:
    for k in range(len(slots)):
        one, amounts = rollouts[slots[k]], terms[k]
        for term in range(len(prices)):
            rewards[k] += amounts[term] * prices[term]
            costs[k] -= min(amounts[term] * prices[term], 0)
        ring = (one.age - 1) % WINDOW
        one.rewards[ring], one.costs[ring], one.latest = one.latest, costs[k], rewards[k]
        one.events = one.events + amounts[marked] if amounts[marked] > 0 else 0
        one.idle = 0 if max(amounts[FLOOR], amounts[LITTER], amounts[ROUTE]) > 0 else one.idle + 1
        one.age += 1
        one.steps += amounts[TIME]
        one.earned += rewards[k]
        one.surprise += rewards[k] - one.value


class Stopper:
    """`open` and `close` a batch. In it, `begin` a rollout, `judge` before each decision, `note` after, and `end`."""

    def __init__(self, slots: int) -> None:
        self.rollouts, self.last = np.zeros(slots, ROLLOUT), np.zeros(1, LAST_BATCH)
        _note_all(self.rollouts, np.zeros(0, int), NONE.reshape(0, 1), NONE, 0, NONE, NONE)  # compile it off the clock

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
            rewards, costs = np.zeros((2, len(slots)), np.float32)
            paying = np.ascontiguousarray(terms, np.float32), self._weights, COLUMN[self._settings.event]
            _note_all(self.rollouts, slots, *paying, rewards, costs)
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
            if checking := field.at_check.any():
                self._seen["checked"].append(now["surprise"][field.at_check] / np.sqrt(now["age"][field.at_check]))
            liable = (now["age"] > self._settings.grace * now["horizon"]) & (now["reason"] == 0)
            liable &= self.last["batches"] > 0
            for name in reversed(self._settings.rules):  # so that the first to fire is the reason
                if checking or name not in AT_CHECKS:
                    now["reason"][liable & RULES[name](field)] = 1 + RULE_NAMES.index(name)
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
