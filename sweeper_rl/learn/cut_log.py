"""What early stopping has done lately: figures for the metrics, and warnings."""

import math

import numpy as np

from sweeper_rl.config.learning import RULE_NAMES, Stopping
from sweeper_rl.core.types import Bools, Floats, Records
from sweeper_rl.learn.rules import ROLLOUT

RECENT = 1000  # rollouts behind each figure
TOO_SHORT, TOO_MANY = 0.1, 0.5  # shares of the horizon, and of the rollouts
PATIENCE = 20  # iterations in a row before a warning


def _mean(values: Floats | Bools) -> float:
    return float(values.mean()) if len(values) else math.nan


def latest(old: Records, new: Records, count: int) -> Records:
    """All the new records, and enough of the old to make up the count."""
    return np.concatenate([old, new])[-max(count, len(new)) :]


class CutLog:
    def __init__(self) -> None:
        self._recent, self._figures = np.zeros(0, ROLLOUT), dict[str, float]()
        self._lasted = {"harsh": 0, "idle": 0}

    def add(self, rollouts: Records, watching: bool) -> dict[str, float]:
        """Returns the figures, which are NaN while no rollout has been watched to its end."""
        recent = self._recent = latest(self._recent, rollouts, RECENT) if watching else rollouts
        reasons, rates = recent["reason"] * ~recent["spared"], recent["earned"] / recent["steps"]
        self._figures = {
            "cut_share": _mean(reasons > 0),
            "length_share": _mean(recent["age"] / recent["horizon"]),
            "return_per_step": _mean(rates),
            "return_per_step_std": math.sqrt(_mean((rates - _mean(rates)) ** 2)),
            "cut_wrongly": _mean(recent["good"][recent["spared"] & (recent["reason"] > 0)]),
        } | {f"cut/{name}": _mean(reasons == 1 + k) for k, name in enumerate(RULE_NAMES)}
        return self._figures

    def new_warnings(self, settings: Stopping, iteration: int) -> list[str]:
        """Each comes once, and again only if its cause has gone and come back."""
        share, length = self._figures["cut_share"], self._figures["length_share"]
        holds = {"harsh": share > TOO_MANY or length < TOO_SHORT, "idle": share == 0 and iteration > settings.warmup}
        texts = {
            "harsh": f"early stopping is too harsh: {share:.0%} are cut, and the mean length is {length:.0%} of the "
            "horizon; raise stopping.grace, or loosen the rule with the largest cut/ column in metrics.csv",
            "idle": f"early stopping does nothing: {', '.join(settings.rules)} cut no rollout; tighten the limits",
        }
        self._lasted = {
            kind: (count + 1) * (holds[kind] and bool(settings.rules)) for kind, count in self._lasted.items()
        }
        return [texts[kind] for kind, count in self._lasted.items() if count == PATIENCE]
