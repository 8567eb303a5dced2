"""How well a job went. The score never reads a reward weight, so it can judge them."""

import numpy as np

from sweeper_rl.config.schema import Robot
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats, Records
from sweeper_rl.maps.floor import CELL

MEASURES = "score", "litter", "coverage", "pace90", "steps", "contacts_per_1000", "finished"


def measures(jobs: Records, robot: Robot, team_size: int = 1) -> dict[str, Floats]:
    """Each job's score, from 0 to 1000, and what it is made of. Every array is [job].

    The job of a robot in a team counts all that the team has swept. Its pace is that of an equal part.
    """
    steps = np.maximum(jobs["steps"], 1)
    coverage = jobs["swept"] / jobs["floor"]
    removed_share = np.minimum(jobs["removed"] / np.maximum(jobs["litter_total"], 1), 1)
    litter = np.where(jobs["litter_total"] > 0, removed_share, coverage)  # with no litter, the floor stands for it
    lane_metres = jobs["swept"] * CELL**2 / robot.brush_width / team_size  # to sweep as much with no overlap
    pace = np.minimum(lane_metres / (robot.max_speed * steps * STEP), 1)
    efficiency = np.minimum(lane_metres / np.maximum(jobs["path"], 1e-9), 1)
    contacts = 1000 * jobs["contacts"] / steps
    care = np.maximum(1 - contacts / 100, 0)
    pace90 = _ideal_steps(jobs, robot) / team_size / np.maximum(jobs["steps_to_90"], 1)
    return {
        "score": 1000 * (0.3 * litter + 0.3 * coverage + coverage * (0.15 * pace + 0.10 * efficiency + 0.15 * care)),
        "litter": litter,
        "coverage": coverage,
        "pace90": np.where(jobs["steps_to_90"] > 0, pace90, 0),
        "steps": jobs["steps"].astype(float),
        "contacts_per_1000": contacts,
        "finished": jobs["finished"].astype(float),
    }


def _ideal_steps(jobs: Records, robot: Robot) -> Floats:
    """To sweep 90 % at top speed with no overlap."""
    return np.asarray(0.9 * jobs["floor"] * CELL**2 / (robot.brush_width * robot.max_speed * STEP))
