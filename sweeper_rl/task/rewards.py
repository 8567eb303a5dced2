"""The reward terms. Each takes [robot] events, and returns how much of it each robot earned.

They are kept unweighted, so that weights change live and a term at zero is still logged.
"""

from collections.abc import Callable

import numpy as np

from sweeper_rl.config.schema import Reward
from sweeper_rl.core.types import Floats, Records


def detect(events: Records) -> Floats:
    """Pieces of litter seen. Each counts again only after its cooldown."""
    return np.asarray(events["detected"])


def sweep(events: Records) -> Floats:
    """Pieces that the roller engaged. Each counts again only after its cooldown."""
    return np.asarray(events["engaged"])


def remove(events: Records) -> Floats:
    """Pieces removed."""
    return np.asarray(events["removed"])


def new_cell(events: Records) -> Floats:
    """Floor swept for the first time, in tiles of 10 x 10 cm."""
    return np.asarray(events["new_tiles"])


def progress(events: Records) -> Floats:
    """The share of all litter removed in these steps. A running total would reward never finishing."""
    return np.asarray(events["litter_share"])


def streak(events: Records) -> Floats:
    """Unbroken runs of `task.streak_steps` steps on litter or new floor."""
    return np.asarray(events["streaks"])


def revisit(events: Records) -> Floats:
    """Swept tiles that the roller entered anew."""
    return np.asarray(events["revisits"])


def collision(events: Records) -> Floats:
    """Steps in contact with something."""
    return np.asarray(events["contacts"])


def time(events: Records) -> Floats:
    """Steps of 0.1 s."""
    return np.asarray(events["steps"])


def complete(events: Records) -> Floats:
    """1 in the step that finishes the job."""
    return np.asarray(events["finished"])


def edge(events: Records) -> Floats:
    """How far the unswept floor's border shrank, per 20 cm. Cutting a patch in two costs, so no slivers are left."""
    return np.asarray(events["border_lost"] / 2)


def loiter(events: Records) -> Floats:
    """Steps after staying too long near one spot."""
    return np.asarray(events["loitered"])


def approach(events: Records) -> Floats:
    """Metres driven along the route to distant work."""
    return np.asarray(events["approached"])


# In the order of their weights in `Reward`. A function's name is its weight's key.
TERMS: dict[str, Callable[[Records], Floats]] = {
    term.__name__: term
    for term in (
        detect,
        sweep,
        remove,
        new_cell,
        progress,
        streak,
        revisit,
        collision,
        time,
        complete,
        edge,
        loiter,
        approach,
    )
}


def terms(events: Records) -> Floats:
    """[robot, term]."""
    return np.array([term(events) for term in TERMS.values()], np.float32).T


def weights(reward: Reward) -> Floats:
    """[term], in the order of `term_names`."""
    return np.array([weight for _, weight in reward], np.float32)


def term_names(reward: Reward) -> list[str]:
    """The built-in ones, then the user's."""
    return [name for name, _ in reward]
