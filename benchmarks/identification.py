"""How well `sweeper identify` recovers hidden values: the calibration drive in PyBullet, with scan matching."""

import argparse
from typing import NamedTuple

import numpy as np
from compare import print_table

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import rescaled
from sweeper_rl.evaluate.calibration import simulate_calibration
from sweeper_rl.identify.fit import SCALES, fit_base

RANGES = dict.fromkeys(SCALES, (0.9, 1.1)) | {"delay": (0.0, 0.25), "lag": (0.01, 0.06), "friction": (0.1, 0.6)}
STRONG = {"motor_torque": 1.0, "max_accel": 20.0, "max_turn_accel": 150.0}  # motors that can spin the wheels
IN_SECONDS = "delay", "lag"


class Outcome(NamedTuple):
    """Of one value in one draw."""

    error: float  # ms or %
    in_interval: bool
    identifiable: bool


def hidden_base(values: dict[str, float]) -> Config:
    values = STRONG | values | rescaled(Config().robot, *(values[name] for name in SCALES))
    return changed(Config(), {f"robot.{name}": x for name, x in values.items()} | {"noise.wheel_gain": 0})


def row(name: str, outcomes: list[Outcome]) -> list[str]:
    unit = "ms" if name in IN_SECONDS else "%"
    errors = [outcome.error for outcome in outcomes]
    return [
        name,
        f"{np.median(errors):.2f} {unit}",
        f"{max(errors):.2f} {unit}",
        f"{sum(outcome.identifiable for outcome in outcomes)} of {len(outcomes)}",
        f"{sum(outcome.in_interval for outcome in outcomes)} of {len(outcomes)}",
    ]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--draws", type=int, default=20)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    rng = np.random.default_rng(arguments.seed)
    results: dict[str, list[Outcome]] = {name: [] for name in RANGES}
    for draw in range(arguments.draws):
        truth = {name: float(rng.uniform(*ends)) for name, ends in RANGES.items()}
        found = fit_base([simulate_calibration(hidden_base(truth), Config(), draw).log], Config()).parameters
        for name, value in truth.items():
            fit = found[name]
            error = 1000 * (fit.value - value) if name in IN_SECONDS else 100 * (fit.value / value - 1)
            results[name].append(Outcome(abs(error), fit.low <= value <= fit.high, fit.identifiable))
    rows = [row(name, outcomes) for name, outcomes in results.items()]
    print_table(["value", "median error", "worst", "identifiable", "interval holds it"], rows)


if __name__ == "__main__":
    main()
