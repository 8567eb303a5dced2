"""The six stopping rules. Each says which of the running rollouts it would cut."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sweeper_rl.config.learning import Stopping
from sweeper_rl.core.types import Bools, Floats, Ints, Record, Records

WINDOW = 8  # decisions
ROLLOUT = np.dtype(
    [
        *[(name, "i4") for name in ("number", "group", "age", "horizon")],  # the last two in decisions
        ("idle", "i4"),  # decisions since it last gained anything
        ("reason", "i4"),  # 1 + the index of the rule that cut it or, if it is spared, first would have
        *[(name, "f4") for name in ("steps", "earned", "latest", "value")],
        ("surprise", "f4"),  # the return so far plus the value, less the value at the start
        ("events", "f4"),  # of the marked term, without a break
        ("dither", "f4"),  # from 0 to 1, and the same in a group, so that a small group's share rounds fairly
        ("rewards", "f4", WINDOW),  # those before `latest`, as a ring
        ("costs", "f4", WINDOW),
        ("spared", "?"),
        ("good", "?"),  # it ended above its group's mean, or above what the critic expected
    ],
    align=True,
)
# Of the last batch, per decision, so that no rule waits for the present one.
LAST_BATCH = np.dtype(
    [
        *[(name, "f8") for name in ("reward", "reward_spread", "cost", "critic_error")],
        ("bottom", "f8"),  # the surprise, over the root of the age, below which a check's share lay
        ("batches", "i8"),
        ("taught", "i8"),  # batches that trained the critic
    ]
)


def annuity(decisions: Ints, discount: float) -> Floats:
    """The discounted worth of 1 per decision."""
    return np.asarray((1 - discount**decisions) / (1 - discount))


@dataclass
class Field:
    """The running rollouts, and what they are judged by."""

    rollouts: Records
    last: Record
    settings: Stopping
    progress: float  # through the budget, from 0 to 1
    discount: float
    group_size: int

    @property
    def warm(self) -> bool:
        return bool(self.last["taught"] >= self.settings.warmup)

    @property
    def share(self) -> float:
        """Of all rollouts, for one check to cut. The whole share at every check would compound."""
        settings = self.settings
        return float(np.interp(self.progress, (0, 1), (settings.first_share, settings.last_share))) / settings.checks

    @cached_property
    def checks(self) -> tuple[Ints, Ints]:
        """How many checks each rollout had passed before this decision, and has passed now."""
        age, horizon, checks = self.rollouts["age"], self.rollouts["horizon"], self.settings.checks
        before, now = (np.clip(x * (checks + 1) // horizon, 0, checks) for x in (age - 1, age))
        return before, now

    @cached_property
    def at_check(self) -> Bools:
        return self.checks[1] > self.checks[0]

    def group_mean(self, values: Floats | Bools) -> Floats:
        groups = self.rollouts["group"]
        return np.asarray(np.bincount(groups, values)[groups] / np.bincount(groups)[groups])

    @cached_property
    def standing(self) -> Floats:
        """How far ahead of its like a rollout is. Returns from different starts compare only less their values."""
        if self.settings.against == "group":
            return np.asarray(self.rollouts["earned"] - self.group_mean(self.rollouts["earned"]))
        return np.asarray(self.rollouts["surprise"] * self.warm)


def catastrophe(field: Field) -> Bools:
    return np.asarray(field.rollouts["events"] >= field.settings.events)


def cost_anomaly(field: Field) -> Bools:
    rollouts, settings, last = field.rollouts, field.settings, field.last
    known = np.clip(rollouts["age"] - 1, 1, WINDOW)
    mean = np.einsum("rw->r", rollouts["rewards"]) / known
    variance = np.einsum("rw,rw->r", rollouts["rewards"], rollouts["rewards"]) / known - mean**2
    spread = np.sqrt(np.maximum(variance, last["reward_spread"] ** 2))  # a calm window makes any bump look wild
    sudden = (rollouts["latest"] < mean - settings.deviations * spread) & (rollouts["age"] > 1)
    return np.asarray(sudden | (np.einsum("rw->r", rollouts["costs"]) > settings.cost_limit * WINDOW * last["cost"]))


def stalled(field: Field) -> Bools:
    idle = field.rollouts["idle"]
    return np.asarray((idle >= field.settings.patience * field.rollouts["horizon"]) & (field.group_mean(idle == 0) > 0))


def low_value(field: Field) -> Bools:
    rollouts, settings, last = field.rollouts, field.settings, field.last
    mean_return = last["reward"] * (rollouts["age"] + annuity(rollouts["horizon"] - rollouts["age"], field.discount))
    margin = np.interp(field.progress, (0, 1), (settings.first_margin, settings.last_margin))
    # By the mean's size: 0.7 of a negative mean would lie above it.
    allowed = (1 - settings.threshold) * np.abs(mean_return) + margin * last["critic_error"] * np.sqrt(rollouts["age"])
    return np.asarray(field.at_check & field.warm & (rollouts["surprise"] < -allowed))


def group_rank(field: Field) -> Bools:
    rollouts, behind = field.rollouts, field.at_check & (field.standing < 0)
    if field.settings.against == "last_batch":
        return np.asarray(behind & (field.standing < field.last["bottom"] * np.sqrt(rollouts["age"])))
    order, rank = np.lexsort((field.standing, rollouts["group"])), np.empty(len(rollouts), int)
    groups = rollouts["group"][order]
    rank[order] = np.arange(len(order)) - np.searchsorted(groups, groups)
    before, now = (np.floor(x * field.share * field.group_size + rollouts["dither"]) for x in field.checks)
    return np.asarray(behind & (rank < now - before))


def group_gap(field: Field) -> Bools:
    age, grouped = field.rollouts["age"], field.settings.against == "group"
    mean = field.rollouts["earned"] - field.standing if grouped else field.last["reward"] * age
    size = np.maximum(np.abs(mean), field.last["reward_spread"] * np.sqrt(age))  # a mean near 0 would cut half
    return np.asarray(field.at_check & (field.standing < -field.settings.gap * size))


AT_CHECKS = "low_value", "group_rank", "group_gap"
RULES: dict[str, Callable[[Field], Bools]] = {
    rule.__name__: rule for rule in (catastrophe, cost_anomaly, stalled, low_value, group_rank, group_gap)
}
