"""How well `sweeper identify` recovers hidden values: the calibration drive in PyBullet, with scan matching."""

import argparse

import numpy as np
from compare import print_table

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.drive import rescaled
from sweeper_rl.evaluate.calibration import rehearse
from sweeper_rl.identify.fit import SCALES, fit_base

RANGES = dict.fromkeys(SCALES, (0.9, 1.1)) | {"delay": (0.0, 0.25), "lag": (0.01, 0.06), "friction": (0.1, 0.6)}
STRONG = {"motor_torque": 1.0, "max_accel": 20.0, "max_turn_accel": 150.0}  # motors that can spin the wheels
IN_SECONDS = "delay", "lag"


def hidden_base(values: dict[str, float]) -> Config:
    values = STRONG | values | rescaled(Config().robot, *(values[name] for name in SCALES))
    return changed(Config(), {f"robot.{name}": x for name, x in values.items()} | {"noise.wheel_gain": 0})


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--draws", type=int, default=20)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    rng, results = np.random.default_rng(arguments.seed), {name: list[tuple[float, bool, bool]]() for name in RANGES}
    for draw in range(arguments.draws):
        truth = {name: float(rng.uniform(*ends)) for name, ends in RANGES.items()}
        found = fit_base([rehearse(hidden_base(truth), Config(), draw)[0]], Config()).parameters
        for name, value in truth.items():
            error = 1000 * (found[name].value - value) if name in IN_SECONDS else 100 * (found[name].value / value - 1)
            results[name].append((abs(error), found[name].low <= value <= found[name].high, found[name].identifiable))
    rows = []
    for name, draws in results.items():
        (errors, held, identified), unit = np.array(draws).T, "ms" if name in IN_SECONDS else "%"
        sizes = [f"{error:.2f} {unit}" for error in (np.median(errors), errors.max())]
        rows.append([name, *sizes, *(f"{count.sum():.0f} of {len(draws)}" for count in (identified, held))])
    print_table(["value", "median error", "worst", "identifiable", "interval holds it"], rows)


if __name__ == "__main__":
    main()
