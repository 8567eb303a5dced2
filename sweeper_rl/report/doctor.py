"""What is wrong with a run's rewards, judged from its metrics alone."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.actions import MENU
from sweeper_rl.runs.history import History, late

LEAST_ROWS = 15  # under one set of weights
TOO_EARLY = f"Too early to say: it takes a whole episode, and {LEAST_ROWS} iterations under the latest weights."
LITTER_TERMS = "detect", "sweep", "remove", "progress"
FLOOR_TERMS = "new_cell", "streak", "edge"
ONE_OFF = "remove", "progress", "complete", "approach", *FLOOR_TERMS  # a job holds only so much of these


class Finding(NamedTuple):
    kind: str
    evidence: str
    change: str  # the key
    advice: str

    def __str__(self) -> str:
        return f"{self.evidence}; {self.advice}"


def lower(config: Config, name: str) -> tuple[str, str]:
    """The key to change, and how, so that a term counts for less."""
    if name == "progress" and config.task.progress_as_total:
        return "task.progress_as_total", "set task.progress_as_total to false"
    return f"reward.{name}", f"move reward.{name} from {dict(config.reward)[name]:g} toward 0"


class Case:
    """How a run stands under its latest weights. `paid` is per step."""

    def __init__(self, history: History) -> None:
        self.history, self.config = history, history.config
        *_, (self.rows, self.weights) = history.versions()
        self.paid = history.by_term("reward", late(self.rows))
        self.gains = sum(x for x in self.paid.values() if x > 0) or math.inf
        self.total = sum(map(abs, self.paid.values())) or math.inf
        train, task = self.config.train, self.config.task
        self.littered = not train.map and train.home_share < 1 and task.litter_max > 0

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

    def idling(self) -> tuple[str, str]:
        """What makes going nowhere pay: a wage, a fear, or too little for work."""
        if self.paid[wage := self.largest(self.renewable)] > 0.3 * self.total:
            return lower(self.config, wage)
        # It avoids the fine by now, so price what it did at first.
        early = self.history.by_term("term", slice(0, math.ceil(self.history.rows / 20)))
        then = {name: self.weights[name] * x for name, x in early.items() if name not in ("time", "loiter")}
        fines = {name: -x for name, x in then.items() if self.weights[name] < 0}
        if fines and sum(fines.values()) > 0.4 * sum(x for name, x in then.items() if name not in fines):
            return lower(self.config, max(fines, key=fines.__getitem__))
        return "reward.new_cell", f"raise reward.new_cell from {self.weights['new_cell']:g}"

    @property
    def spins(self) -> bool:
        return abs(self["turn"]) > 0.6 and self["term/loiter"] > 0.5


def stuck_at_zero(case: Case) -> Iterator[Finding]:
    robot = case.config.robot
    sensed = {name: robot.detect_range if name == "detect" else robot.pickup_sensor for name in LITTER_TERMS}
    for name, weight in case.weights.items():
        possible = name not in sensed or (case.littered and sensed[name])
        if weight and possible and not case.history[f"term/{name}"].any():
            evidence = (
                f"`{name}` has the weight {weight:g}, but never occurred in {case.history['steps'][-1]:,.0f} steps"
            )
            otherwise = "mend any other finding and train on" if name == "complete" else f"set reward.{name} to 0"
            yield Finding("stuck_at_zero", evidence, f"reward.{name}", f"ease its condition, or {otherwise}")


def dominant_term(case: Case) -> Iterator[Finding]:
    for name, amount in case.paid.items():
        if (share := abs(amount) / case.total) > 0.8:
            advice = lower(case.config, name)
            yield Finding("dominant_term", f"`{name}` is {share:.0%} of all that is paid and charged", *advice)


def heavy_penalties(case: Case) -> Iterator[Finding]:
    fines = {name: -x for name, x in case.paid.items() if name != "time" and x < 0 and case.weights[name] < 0}
    gains = case.gains if math.isfinite(case.gains) else 0
    if sum(fines.values()) > 0.4 * gains:
        worst = max(fines, key=fines.__getitem__)
        evidence = f"penalties other than `time` take {sum(fines.values()):.3g} a step, against gains of {gains:.3g}"
        yield Finding("heavy_penalties", f"{evidence}; `{worst}` takes {fines[worst]:.3g}", *lower(case.config, worst))


def entropy_collapse(case: Case) -> Iterator[Finding]:
    """A policy that does the job may be as sure as it likes."""
    fresh = math.log(len(MENU)) if case.config.policy.actions == "menu" else math.log(2 * math.pi * math.e)
    if case["entropy"] < fresh - 2.7 and case["finished"] < 0.25:
        evidence = (
            f"entropy fell from {fresh:.2f} to {case['entropy']:.2f}, with {case['finished']:.0%} of jobs finished"
        )
        advice = f"raise train.entropy from {case.config.train.entropy:g}, or lower train.learning_rate"
        yield Finding("entropy_collapse", evidence, "train.entropy", advice)


def standing_still(case: Case) -> Iterator[Finding]:
    if case["speed"] < 0.2 and not case.spins:
        evidence = f"it drives at {max(case['speed'], 0):.0%} of its top speed, and sweeps {case['coverage']:.0%}"
        yield Finding("standing_still", evidence, *case.idling())


def spinning(case: Case) -> Iterator[Finding]:
    if case.spins:
        evidence = f"it turns one way at {abs(case['turn']):.0%} of its limit, and {_lingers(case)}"
        yield Finding("spinning", evidence, *case.idling())


def circling_litter(case: Case) -> Iterator[Finding]:
    guidance = "detect", "sweep"
    if (share := case.gain_share(guidance)) > 0.5 and case["litter"] < 0.8 and case["term/loiter"] > 0.3:
        evidence = (
            f"`detect` and `sweep` are {share:.0%} of its gains, yet it removes {case['litter']:.0%} of the litter"
        )
        yield Finding(
            "circling_litter", f"{evidence}, and {_lingers(case)}", *lower(case.config, case.largest(guidance))
        )


def _lingers(case: Case) -> str:
    return f"{case['term/loiter']:.0%} of its steps are spent lingering within 1 m"


def farming_coverage(case: Case) -> Iterator[Finding]:
    goal, share = case.config.task.coverage_goal, case.gain_share(FLOOR_TERMS)
    if case.littered and case["coverage"] > max((1 + goal) / 2, 0.75) and share > 0.6:
        evidence = (
            f"it sweeps {case['coverage']:.0%} in {case['episode_steps']:,.0f} steps where the job needs {goal:.0%}, "
            f"and new floor is {share:.0%} of its gains"
        )
        yield Finding("farming_coverage", evidence, *lower(case.config, case.largest(FLOOR_TERMS)))


def putting_off_the_finish(case: Case) -> Iterator[Finding]:
    """The incentive is a fault even before the policy has found it."""
    config, bonus = case.config, case.weights["complete"]
    wage = sum(case.paid[name] for name in case.renewable)
    carrying_on = wage * config.policy.hold / (1 - config.train.discount)
    if carrying_on > bonus:
        evidence = (
            f"carrying on is worth {carrying_on:.3g}, and finishing {bonus:g}; so far it removes {case['litter']:.0%} "
            f"of the litter, sweeps {case['coverage']:.0%} and finishes {case['finished']:.0%} of its jobs"
        )
        more = "reward.complete", f"raise reward.complete from {bonus:g}"
        yield Finding(
            "putting_off_the_finish",
            evidence,
            *(lower(case.config, case.largest(case.renewable)) if wage > 0 else more),
        )


def reward_without_score(case: Case) -> Iterator[Finding]:
    """The first scores are of episodes that lasted until then, so they stand beside the reward up to then."""
    history, rows = case.history, case.rows
    scored = rows.start + np.flatnonzero(np.isfinite(history["score"][rows]))
    if len(scored) < LEAST_ROWS:
        return
    early = slice(rows.start, int(scored[len(scored) // 10]) + 1)
    before, score = history.by_term("reward", early), history.mean("score", early)
    rises = {name: amount - before[name] for name, amount in case.paid.items()}
    if sum(rises.values()) > 0.15 * case.total and case["score"] < score + 10 and case["finished"] < 0.5:
        most = max(rises, key=rises.__getitem__)
        evidence = (
            f"reward per step rose from {sum(before.values()):.3g} to {sum(case.paid.values()):.3g}, most of all by "
            f"`{most}`, while the score went from {score:.0f} to {case['score']:.0f}"
        )
        yield Finding("reward_without_score", evidence, *lower(case.config, most))


CHECKS: tuple[Callable[[Case], Iterator[Finding]], ...] = (
    standing_still, spinning, circling_litter, farming_coverage, putting_off_the_finish, reward_without_score,
    entropy_collapse, dominant_term, heavy_penalties, stuck_at_zero,
)  # fmt: skip


def examine(history: History) -> list[Finding] | None:
    """None while it is too early to say: every new policy blunders, and scores lag behind a change."""
    if not history.rows:
        return None
    case = Case(history)
    train, groups, steps = history.config.train, history.config.grpo, history["steps"][case.rows]
    robots = groups.groups * groups.size if train.algo == "grpo" else train.robots if train.world == "twin" else 1
    lagging = case.rows.start and steps[-1] - steps[0] < robots * case["episode_steps"]
    if len(steps) < LEAST_ROWS or math.isnan(case["score"]) or lagging:
        return None
    return [finding for check in CHECKS for finding in check(case)]
