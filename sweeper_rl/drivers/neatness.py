"""How much a search should mind leaving slivers. The planner and the guided search share this rule."""

import numpy as np

from sweeper_rl.maps.floor import TILE
from sweeper_rl.task.task import Task

CLUTTERED = 46.0  # m of outline for each m² that may stay unswept, as in a small furnished home with a goal of 95 %
LEAST, MOST = 0.4, 1.1


def neatness(task: Task) -> float:
    """The factor on the cost of new border, for the one robot of a task.

    Some floor along the walls is always missed. With little wall, the goal leaves room for slivers in the open too.
    """
    cells = task.sites[0].floor.cells.astype(float)
    edges = np.abs(np.diff(cells, axis=0)).sum() + np.abs(np.diff(cells, axis=1)).sum()
    outline = edges / max(cells.sum(), 1) / TILE  # m/m²; a robot that is wedged in has no floor
    may_stay = max(1 - task.config.task.coverage_goal, 1e-3)
    return float(np.clip((outline / may_stay / CLUTTERED) ** 1.5, LEAST, MOST))
