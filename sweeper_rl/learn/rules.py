"""The six stopping rules. Each says which of the running rollouts it would cut."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.learning import RULE_NAMES, Stopping
from sweeper_rl.core.types import Bools, Floats, Ints, Record, Records

WINDOW = 8  # decisions
NOT_CUT = 0  # as a rollout's `reason`
ROLLOUT = np.dtype(
    [
        ("number", "i4"),  # in its batch
        ("group", "i4"),
        ("age", "i4"),  # decisions so far
        ("horizon", "i4"),  # decisions in all, unless it is cut
        ("idle", "i4"),  # decisions since it last gained anything
        ("reason", "i4"),  # NOT_CUT, or `reason_for` the rule that cut it or, if it is spared, first would have
        ("steps", "f4"),
        ("earned", "f4"),  # the sum of its rewards
        ("latest", "f4"),  # reward
        ("value", "f4"),  # the return that the critic still expects
        ("surprise", "f4"),  # the return so far plus the value, less the value at the start
        ("events", "f4"),  # of the marked term, without a break
        ("dither", "f4"),  # from 0 to 1, and the same in a group, so that a small group's share rounds fairly
        ("rewards", "f4", WINDOW),  # those before `latest`, as a ring
        ("costs", "f4", WINDOW),
        ("spared", "?"),  # it runs on whatever the rules say, to show how often they are wrong
        ("good", "?"),  # it ended above its group's mean, or above what the critic expected
    ],
    align=True,
)
# Of the last batch, per decision, so that no rule waits for the present one.
LAST_BATCH = np.dtype(
    [
        ("reward", "f8"),  # the mean
        ("reward_spread", "f8"),  # the standard deviation
        ("cost", "f8"),  # the mean of the negative terms' sum, as a positive number
        ("critic_error", "f8"),  # the standard deviation of its one-step errors
        ("bottom", "f8"),  # the surprise, over the root of the age, below which a check's share lay
        ("batches", "i8"),
        ("taught", "i8"),  # batches that trained the critic
    ]
)


def discounted_length(decisions: Ints, discount: float) -> Floats:
    """1 + discount + discount² + ..., over so many decisions: the return of a reward of 1 for each."""
    return np.asarray((1 - discount**decisions) / (1 - discount))


class ChecksPassed(NamedTuple):
    """By each rollout."""

    before: Ints  # this decision
    now: Ints


@dataclass
class Running:
    """The running rollouts, and what they are judged by."""

    rollouts: Records
    last: Record
    settings: Stopping
    progress: float  # through the budget, from 0 to 1
    discount: float
    group_size: int

    @property
    def warm(self) -> bool:
        """Whether the critic has trained for long enough to be believed."""
        return bool(self.last["taught"] >= self.settings.warmup)

    @property
    def share(self) -> float:
        """Of all rollouts, for one check to cut. The whole share at every check would compound."""
        settings = self.settings
        return float(np.interp(self.progress, (0, 1), (settings.first_share, settings.last_share))) / settings.checks

    @cached_property
    def checks(self) -> ChecksPassed:
        age = self.rollouts["age"]
        return ChecksPassed(before=self._checks_by(age - 1), now=self._checks_by(age))

    def _checks_by(self, age: Ints) -> Ints:
        """They are evenly spaced over the horizon."""
        checks = self.settings.checks
        return np.asarray(np.clip(age * (checks + 1) // self.rollouts["horizon"], 0, checks))

    @cached_property
    def at_check(self) -> Bools:
        return self.checks.now > self.checks.before

    def group_mean(self, values: Floats | Bools) -> Floats:
        groups = self.rollouts["group"]
        return np.asarray(np.bincount(groups, values)[groups] / np.bincount(groups)[groups])

    @cached_property
    def standing(self) -> Floats:
        """How far ahead of its like a rollout is. Returns from different starts compare only less their values."""
        if self.settings.against == "group":
            return np.asarray(self.rollouts["earned"] - self.group_mean(self.rollouts["earned"]))
        if not self.warm:
            return np.zeros(len(self.rollouts), np.float32)
        return np.asarray(self.rollouts["surprise"])

    @cached_property
    def is_beyond_hope(self) -> Bools:
        """Whether its return plus its value trails by more than luck is likely to make up by the horizon."""
        rollouts = self.rollouts
        if not self.settings.sureness:
            return np.ones(len(rollouts), bool)
        luck = self.last["reward_spread"] * np.sqrt(rollouts["horizon"] - rollouts["age"])
        outlook = rollouts["surprise"] if self.warm else rollouts["earned"]
        if self.settings.against == "group":
            outlook = outlook - self.group_mean(outlook)
        return np.asarray(outlook < -self.settings.sureness * luck)


def catastrophe(running: Running) -> Bools:
    """An event, such as a collision, has lasted too long."""
    return np.asarray(running.rollouts["events"] >= running.settings.events)


def cost_anomaly(running: Running) -> Bools:
    """The latest reward is far below those before it, or the recent costs are far above the last batch's."""
    rollouts = running.rollouts
    settings = running.settings
    known = np.clip(rollouts["age"] - 1, 1, WINDOW)
    mean = np.einsum("rw->r", rollouts["rewards"]) / known
    variance = np.einsum("rw,rw->r", rollouts["rewards"], rollouts["rewards"]) / known - mean**2
    spread = np.sqrt(np.maximum(variance, running.last["reward_spread"] ** 2))  # in a calm window, any bump is wild
    sudden = (rollouts["latest"] < mean - settings.deviations * spread) & (rollouts["age"] > 1)
    costly = np.einsum("rw->r", rollouts["costs"]) > settings.cost_limit * WINDOW * running.last["cost"]
    return np.asarray(sudden | costly)


def stalled(running: Running) -> Bools:
    """It has been paid for no progress for too long, while another of its group has been."""
    too_long = running.rollouts["idle"] >= running.settings.patience * running.rollouts["horizon"]
    group_advances = running.group_mean(~too_long) > 0
    return np.asarray(too_long & group_advances)


def low_value(running: Running) -> Bools:
    """Its return so far plus its value has fallen too far below what the critic first expected."""
    settings = running.settings
    age = running.rollouts["age"]
    length_left = discounted_length(running.rollouts["horizon"] - age, running.discount)
    mean_return = running.last["reward"] * (age + length_left)
    margin = np.interp(running.progress, (0, 1), (settings.first_margin, settings.last_margin))
    # By the mean's size: 0.7 of a negative mean would lie above it.
    allowed = (1 - settings.threshold) * np.abs(mean_return) + margin * running.last["critic_error"] * np.sqrt(age)
    return np.asarray(running.at_check & running.warm & (running.rollouts["surprise"] < -allowed))


def group_rank(running: Running) -> Bools:
    """It is in the bottom share of its group, or of the last batch."""
    rollouts = running.rollouts
    behind = running.at_check & (running.standing < 0)
    if running.settings.against == "last_batch":
        return np.asarray(behind & (running.standing < running.last["bottom"] * np.sqrt(rollouts["age"])))

    order = np.lexsort((running.standing, rollouts["group"]))
    groups = rollouts["group"][order]
    rank = np.empty(len(rollouts), int)  # in its group, from 0 for the worst
    rank[order] = np.arange(len(order)) - np.searchsorted(groups, groups)

    def cuts_due(checks: Ints) -> Floats:
        return np.asarray(np.floor(checks * running.share * running.group_size + rollouts["dither"]))

    return np.asarray(behind & (rank < cuts_due(running.checks.now) - cuts_due(running.checks.before)))


def group_gap(running: Running) -> Bools:
    """Its return so far is too far below the mean of its group, or of the last batch."""
    age = running.rollouts["age"]
    if running.settings.against == "group":
        mean = running.rollouts["earned"] - running.standing
    else:
        mean = running.last["reward"] * age
    size = np.maximum(np.abs(mean), running.last["reward_spread"] * np.sqrt(age))  # a mean near 0 would cut half
    return np.asarray(running.at_check & (running.standing < -running.settings.gap * size))


def reason_for(rule: str) -> int:
    """A rollout's `reason`, when this rule cuts it."""
    return 1 + RULE_NAMES.index(rule)


AT_CHECKS = "low_value", "group_rank", "group_gap"
RULES: dict[str, Callable[[Running], Bools]] = {
    rule.__name__: rule for rule in (catastrophe, cost_anomaly, stalled, low_value, group_rank, group_gap)
}
