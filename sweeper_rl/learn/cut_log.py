"""What early stopping has done lately: figures for the metrics, and warnings."""

import math

import numpy as np

from sweeper_rl.config.learning import RULE_NAMES, Stopping
from sweeper_rl.core.types import Bools, Floats, Records
from sweeper_rl.learn.rules import NOT_CUT, ROLLOUT, reason_for

RECENT = 1000  # rollouts behind each figure
TOO_SHORT = 0.1  # mean length, as a share of the horizon
TOO_MANY = 0.5  # share of the rollouts that are cut; on long episodes most stall in the end, so those do not count
PATIENCE = 20  # iterations in a row before a warning


def _mean(values: Floats | Bools) -> float:
    return float(values.mean()) if len(values) else math.nan


def latest(old: Records, new: Records, count: int) -> Records:
    """All the new records, and enough of the old to make up the count."""
    return np.concatenate([old, new])[-max(count, len(new)) :]


class CutLog:
    def __init__(self) -> None:
        self._recent = np.zeros(0, ROLLOUT)
        self._figures: dict[str, float] = {}
        self._harsh_for = 0  # iterations in a row
        self._idle_for = 0

    def add(self, rollouts: Records, watching: bool) -> dict[str, float]:
        """Returns the figures, which are NaN while no rollout has been watched to its end."""
        recent = latest(self._recent, rollouts, RECENT) if watching else rollouts
        self._recent = recent
        reasons = np.where(recent["spared"], NOT_CUT, recent["reason"])
        would_have_been_cut = recent["spared"] & (recent["reason"] != NOT_CUT)
        rates = recent["earned"] / recent["steps"]
        self._figures = {
            "cut_share": _mean(reasons != NOT_CUT),
            "length_share": _mean(recent["age"] / recent["horizon"]),
            "return_per_step": _mean(rates),
            "return_per_step_std": math.sqrt(_mean((rates - _mean(rates)) ** 2)),
            "cut_wrongly": _mean(recent["good"][would_have_been_cut]),
        }
        for name in RULE_NAMES:
            self._figures[f"cut/{name}"] = _mean(reasons == reason_for(name))
        return self._figures

    def new_warnings(self, settings: Stopping, iteration: int) -> list[str]:
        """Each comes once, and again only if its cause has gone and come back."""
        share = self._figures["cut_share"]
        length = self._figures["length_share"]
        is_harsh = share - self._figures["cut/stalled"] > TOO_MANY or length < TOO_SHORT
        is_idle = share == 0 and iteration > settings.warmup
        self._harsh_for = self._harsh_for + 1 if settings.rules and is_harsh else 0
        self._idle_for = self._idle_for + 1 if settings.rules and is_idle else 0

        warnings = []
        if self._harsh_for == PATIENCE:
            warnings.append(
                f"early stopping is too harsh: {share:.0%} are cut, and the mean length is {length:.0%} of the "
                "horizon; raise stopping.grace, or loosen the rule with the largest cut/ column in metrics.csv"
            )
        if self._idle_for == PATIENCE:
            rules = ", ".join(settings.rules)
            warnings.append(f"early stopping does nothing: {rules} cut no rollout; tighten the limits")
        return warnings
