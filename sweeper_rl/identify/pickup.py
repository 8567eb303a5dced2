"""What counts as a pickup, from where and how often pieces were engaged and removed."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from sweeper_rl.config.schema import Robot, limits
from sweeper_rl.core.frames import STEP
from sweeper_rl.identify.fit import Parameter
from sweeper_rl.identify.log import DriveLog, velocities

LEAST_EVENTS = 20
PLACE_ERROR = 0.015  # m


def fit_pickup(logs: Sequence[DriveLog], robot: Robot) -> dict[str, Parameter]:
    """Empty if no log has a pickup. The roller's depth stays nominal: pieces vanish at its front edge."""
    removed = np.concatenate([log.removed for log in logs])
    engaged = sum(len(log.engaged) for log in logs)
    if not len(removed):
        return {}
    names = "pickup_probability", "brush_width", "brush_offset"
    found = {name: Parameter(getattr(robot, name), *limits(name), False) for name in names}
    if engaged >= max(LEAST_EVENTS, len(removed)):
        ends = stats.binomtest(len(removed), engaged).proportion_ci()
        found["pickup_probability"] = Parameter(len(removed) / engaged, float(ends.low), float(ends.high), True)
    if len(removed) >= LEAST_EVENTS:
        _, ahead, aside = removed.T
        width = float(np.sqrt(12 * np.mean(aside**2)))  # of an even spread
        speeds = np.concatenate([np.interp(log.removed[:, 0], *velocities(log.poses).T[:2]) for log in logs])
        steps_under = 1 / found["pickup_probability"].value - 0.5
        front = ahead + np.clip(steps_under * speeds * STEP, 0, robot.brush_depth / 2)
        spread = 2 / np.sqrt(len(removed))
        for name, value, error in (
            ("brush_width", width, spread * width / np.sqrt(5)),
            ("brush_offset", float(front.mean()) - robot.brush_depth / 2, spread * float(front.std()) + PLACE_ERROR),
        ):
            value, low, high = np.clip([value, value - error, value + error], *limits(name)).tolist()
            found[name] = Parameter(value, low, high, True)
    return found
