"""What a driver may ask for."""

import numpy as np

from sweeper_rl.config.schema import Policy
from sweeper_rl.core.arcs import ARCS
from sweeper_rl.core.types import Floats, Record

# An action is (speed, turn), each from -1 to 1; a speed of -1 is standing. Gentle turns keep a lane.
MENU: Floats = np.array(
    [(1, turn) for turn in (-1, -0.6, -0.3, -0.1, 0, 0.1, 0.3, 0.6, 1)]
    + [(0, turn) for turn in (-1, -0.4, 0, 0.4, 1)]
    + [(speed, turn) for speed in (0.5, -0.45, -1) for turn in (-1, 1)],
    np.float32,
)
ARC_MENU: Floats = (ARCS * (2, 1) - (1, 0)).astype(np.float32)


def menu_for(policy: Policy) -> Floats:
    """[choice, 2] actions. The observation `fine` describes the planner's arcs, so its menu is those."""
    return ARC_MENU if policy.is_fine else MENU


def refined_veer(veer: float, frame: Record) -> float:
    """The rad/m by which unequal wheels bend a straight line, given the last estimate and a new frame."""
    speed = float(frame["speed"])
    return veer + 0.5 * speed * (float(frame["gyro"] - frame["turn"]) - veer * speed) / (1 + speed**2)
