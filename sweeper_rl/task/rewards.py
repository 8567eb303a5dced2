"""The reward terms. They are kept unweighted, so that weights change live and a term at zero is still logged."""

from collections.abc import Callable

import numpy as np

from sweeper_rl.config.schema import Reward
from sweeper_rl.core.types import Floats, Records

# How much of each term a batch of events has earned.
TERMS: dict[str, Callable[[Records], Floats]] = {
    "detect": lambda events: events["detected"],
    "sweep": lambda events: events["engaged"],
    "remove": lambda events: events["removed"],
    "new_cell": lambda events: events["new_tiles"],
    "progress": lambda events: events["litter_share"],  # the change: a running total would reward never finishing
    "streak": lambda events: events["streaks"],
    "revisit": lambda events: events["revisits"],
    "collision": lambda events: events["contacts"],
    "time": lambda events: events["steps"],
    "complete": lambda events: events["finished"],
    "edge": lambda events: events["border_lost"] / 2,  # cutting a patch in two costs, so no slivers are left
    "loiter": lambda events: events["loitered"],
    "approach": lambda events: events["approached"],
}


def terms(events: Records) -> Floats:
    """[robot, term]."""
    return np.array([term(events) for term in TERMS.values()], np.float32).T


def weights(reward: Reward) -> Floats:
    return np.array([weight for _, weight in reward], np.float32)


def term_names(reward: Reward) -> list[str]:
    """The built-in ones, then the user's."""
    return [name for name, _ in reward]
