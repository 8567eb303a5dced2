"""What is wrong with a run's rewards, judged from its metrics alone."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.actions import menu_for
from sweeper_rl.runs.history import History, late

LEAST_ROWS = 15  # under one set of weights
OFFLINE = "The doctor examines how robots drive in training, and none drives in offline learning."
TOO_EARLY = f"Too early to say: it takes a whole episode, and {LEAST_ROWS} iterations under the latest weights."
LITTER_TERMS = "detect", "sweep", "remove", "progress"
FLOOR_TERMS = "new_cell", "streak", "edge"
ONE_OFF = "remove", "progress", "complete", "approach", *FLOOR_TERMS  # a job holds only so much of these


class Remedy(NamedTuple):
    key: str
    advice: str


class Finding(NamedTuple):
    kind: str
    evidence: str
    change: str  # the key
    advice: str

    @classmethod
    def of(cls, kind: str, evidence: str, remedy: Remedy) -> "Finding":
        return cls(kind, evidence, remedy.key, remedy.advice)

    def __str__(self) -> str:
        return f"{self.evidence}; {self.advice}"


def lower(config: Config, name: str) -> Remedy:
    """The key to change, and how, so that a term counts for less."""
    if name == "progress" and config.task.progress_as_total:
        return Remedy("task.progress_as_total", "set task.progress_as_total to false")
    return Remedy(f"reward.{name}", f"move reward.{name} from {dict(config.reward)[name]:g} toward 0")


class Case:
    """How a run stands under its latest weights. `paid` is per step."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.config = history.config
        self.rows, self.weights = list(history.versions())[-1]
        self.paid = history.by_term("reward", late(self.rows))
        # Infinite in place of 0, so that any share of them is 0.
        self.gains = sum(amount for amount in self.paid.values() if amount > 0) or math.inf
        self.total = sum(map(abs, self.paid.values())) or math.inf
        train = self.config.train
        self.has_litter = not train.map and train.home_share < 1 and self.config.task.litter_max > 0

    def __getitem__(self, column: str) -> float:
        return self.history.mean(column, late(self.rows))

    def gain_share(self, names: Iterable[str]) -> float:
        return sum(max(self.paid[name], 0) for name in names) / self.gains

    def largest(self, names: Iterable[str]) -> str:
        return max(names, key=self.paid.__getitem__)

    @property
    def renewable(self) -> list[str]:
        """The terms that can be earned for ever."""
        as_total = self.config.task.progress_as_total
        return [name for name in self.paid if name not in ONE_OFF or (name == "progress" and as_total)]

    def remedy_for_idling(self) -> Remedy:
        """Going nowhere pays if a term can be earned for ever, if penalties deter, or if work earns too little."""
        renewable = self.largest(self.renewable)
        if self.paid[renewable] > 0.3 * self.total:
            return lower(self.config, renewable)
        # It avoids the penalty by now, so price what it did at first.
        early = self.history.by_term("term", slice(0, math.ceil(self.history.rows / 20)))
        priced = {name: self.weights[name] * amount for name, amount in early.items() if name not in ("time", "loiter")}
        penalties = {name: -amount for name, amount in priced.items() if self.weights[name] < 0}
        gains = sum(amount for name, amount in priced.items() if name not in penalties)
        if penalties and sum(penalties.values()) > 0.4 * gains:
            return lower(self.config, _largest(penalties))
        return Remedy("reward.new_cell", f"raise reward.new_cell from {self.weights['new_cell']:g}")

    @property
    def spins(self) -> bool:
        return abs(self["turn"]) > 0.6 and self["term/loiter"] > 0.5


def _largest(amounts: dict[str, float]) -> str:
    return max(amounts, key=amounts.__getitem__)


def stuck_at_zero(case: Case) -> Iterator[Finding]:
    robot = case.config.robot
    sensed = {name: robot.detect_range if name == "detect" else robot.pickup_sensor for name in LITTER_TERMS}
    for name, weight in case.weights.items():
        possible = name not in sensed or (case.has_litter and sensed[name])
        if weight and possible and not case.history[f"term/{name}"].any():
            evidence = (
                f"`{name}` has the weight {weight:g}, but never occurred in {case.history['steps'][-1]:,.0f} steps"
            )
            otherwise = "mend any other finding and train on" if name == "complete" else f"set reward.{name} to 0"
            yield Finding("stuck_at_zero", evidence, f"reward.{name}", f"ease its condition, or {otherwise}")


def dominant_term(case: Case) -> Iterator[Finding]:
    for name, amount in case.paid.items():
        share = abs(amount) / case.total
        if share > 0.8:
            evidence = f"`{name}` is {share:.0%} of all that is paid and charged"
            yield Finding.of("dominant_term", evidence, lower(case.config, name))


def heavy_penalties(case: Case) -> Iterator[Finding]:
    penalties = {
        name: -amount for name, amount in case.paid.items() if name != "time" and amount < 0 and case.weights[name] < 0
    }
    charged = sum(penalties.values())
    gains = case.gains if math.isfinite(case.gains) else 0
    if charged > 0.4 * gains:
        worst = _largest(penalties)
        evidence = (
            f"penalties other than `time` take {charged:.3g} a step, against gains of {gains:.3g}; "
            f"`{worst}` takes {penalties[worst]:.3g}"
        )
        yield Finding.of("heavy_penalties", evidence, lower(case.config, worst))


def entropy_collapse(case: Case) -> Iterator[Finding]:
    """A policy that does the job may be as sure as it likes."""
    fresh = (
        math.log(len(menu_for(case.config.policy)))
        if case.config.policy.actions == "menu"
        else math.log(2 * math.pi * math.e)
    )
    if case["entropy"] < fresh - 2.7 and case["finished"] < 0.25:
        evidence = (
            f"entropy fell from {fresh:.2f} to {case['entropy']:.2f}, with {case['finished']:.0%} of jobs finished"
        )
        advice = f"raise train.entropy from {case.config.train.entropy:g}, or lower train.learning_rate"
        yield Finding("entropy_collapse", evidence, "train.entropy", advice)


def standing_still(case: Case) -> Iterator[Finding]:
    if case["speed"] < 0.2 and not case.spins:
        evidence = f"it drives at {max(case['speed'], 0):.0%} of its top speed, and sweeps {case['coverage']:.0%}"
        yield Finding.of("standing_still", evidence, case.remedy_for_idling())


def spinning(case: Case) -> Iterator[Finding]:
    if case.spins:
        evidence = f"it turns one way at {abs(case['turn']):.0%} of its limit, and {_lingers(case)}"
        yield Finding.of("spinning", evidence, case.remedy_for_idling())


def circling_litter(case: Case) -> Iterator[Finding]:
    guidance = "detect", "sweep"
    share = case.gain_share(guidance)
    if share > 0.5 and case["litter"] < 0.8 and case["term/loiter"] > 0.3:
        evidence = (
            f"`detect` and `sweep` are {share:.0%} of its gains, yet it removes {case['litter']:.0%} of the litter"
        )
        yield Finding.of(
            "circling_litter", f"{evidence}, and {_lingers(case)}", lower(case.config, case.largest(guidance))
        )


def _lingers(case: Case) -> str:
    return f"{case['term/loiter']:.0%} of its steps are spent lingering within 1 m"


def farming_coverage(case: Case) -> Iterator[Finding]:
    goal = case.config.task.coverage_goal
    share = case.gain_share(FLOOR_TERMS)
    if case.has_litter and case["coverage"] > max((1 + goal) / 2, 0.75) and share > 0.6:
        evidence = (
            f"it sweeps {case['coverage']:.0%} in {case['episode_steps']:,.0f} steps where the job needs {goal:.0%}, "
            f"and new floor is {share:.0%} of its gains"
        )
        yield Finding.of("farming_coverage", evidence, lower(case.config, case.largest(FLOOR_TERMS)))


def putting_off_the_finish(case: Case) -> Iterator[Finding]:
    """The incentive is a fault even before the policy has found it."""
    config = case.config
    bonus = case.weights["complete"]
    per_step = sum(case.paid[name] for name in case.renewable)
    carrying_on = per_step * config.policy.hold / (1 - config.train.discount)
    if carrying_on > bonus:
        evidence = (
            f"carrying on is worth {carrying_on:.3g}, and finishing {bonus:g}; so far it removes {case['litter']:.0%} "
            f"of the litter, sweeps {case['coverage']:.0%} and finishes {case['finished']:.0%} of its jobs"
        )
        if per_step > 0:
            remedy = lower(config, case.largest(case.renewable))
        else:
            remedy = Remedy("reward.complete", f"raise reward.complete from {bonus:g}")
        yield Finding.of("putting_off_the_finish", evidence, remedy)


def reward_without_score(case: Case) -> Iterator[Finding]:
    """The first scores are of episodes that lasted until then, so they stand beside the reward up to then."""
    history = case.history
    rows = case.rows
    scored = rows.start + np.flatnonzero(np.isfinite(history["score"][rows]))
    if len(scored) < LEAST_ROWS:
        return
    early = slice(rows.start, int(scored[len(scored) // 10]) + 1)
    before = history.by_term("reward", early)
    score = history.mean("score", early)
    rises = {name: amount - before[name] for name, amount in case.paid.items()}
    if sum(rises.values()) > 0.15 * case.total and case["score"] < score + 10 and case["finished"] < 0.5:
        most = _largest(rises)
        evidence = (
            f"reward per step rose from {sum(before.values()):.3g} to {sum(case.paid.values()):.3g}, most of all by "
            f"`{most}`, while the score went from {score:.0f} to {case['score']:.0f}"
        )
        yield Finding.of("reward_without_score", evidence, lower(case.config, most))


CHECKS: tuple[Callable[[Case], Iterator[Finding]], ...] = (
    standing_still, spinning, circling_litter, farming_coverage, putting_off_the_finish, reward_without_score,
    entropy_collapse, dominant_term, heavy_penalties, stuck_at_zero,
)  # fmt: skip


def examine(history: History) -> list[Finding] | None:
    """None while it is too early to say: every new policy blunders, and scores lag behind a change."""
    if history.config.train.is_offline:
        return []
    if not history.rows:
        return None
    case = Case(history)
    steps = history["steps"][case.rows]
    weights_changed = case.rows.start > 0
    steps_until_all_end = _robots(history.config) * case["episode_steps"]
    scores_lag = weights_changed and steps[-1] - steps[0] < steps_until_all_end
    if len(steps) < LEAST_ROWS or math.isnan(case["score"]) or scores_lag:
        return None
    return [finding for check in CHECKS for finding in check(case)]


def _robots(config: Config) -> int:
    """How many drive at once in training."""
    if config.train.algo == "grpo":
        return config.grpo.groups * config.grpo.size
    return config.train.robots if config.train.world == "twin" else 1
