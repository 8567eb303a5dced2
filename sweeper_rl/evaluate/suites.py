"""The rules of the benchmark suites."""

from collections.abc import Mapping
from typing import Any

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config, Task
from sweeper_rl.drivers.catalogue import driver_config, driver_defaults
from sweeper_rl.drivers.protocol import Driver

MOWING = {"task.coverage_goal": 0.99, "task.coverage_margin": 0.0}  # the job's length is then its time to 99 %
LIVED_IN = {"task.time_allowance": 6.0, "noise.walls": 0.03}
RULES = {"mowing": MOWING, "lived_in": LIVED_IN}


def suite_config(
    suite: str,
    driver: Driver,
    config: str | None = None,
    robot: str | None = None,
    changes: Mapping[str, Any] | None = None,
) -> Config:
    """The driver's own settings, then the suite's, then the user's.

    When a job ends is the suite's to say: a config file cannot change it, though a key flag can.
    """
    base = load_config(robot="mower" if suite == "mowing" else None, base=driver_defaults(driver))
    rules = {f"task.{name}": getattr(Task(), name) for name in ("coverage_goal", "max_steps", "time_allowance")}
    rules |= RULES.get(suite, {})
    return driver_config(driver, config, robot, rules | dict(changes or {}), base)
