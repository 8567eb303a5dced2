"""An observation that holds `fine`, as it would be if the whole home were mirrored, left for right."""

from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Policy
from sweeper_rl.core.arcs import ARCS, MIRRORED_ARCS
from sweeper_rl.core.types import Floats, Ints
from sweeper_rl.task.observation import PATCHES, Part, parts


class Mirror(NamedTuple):
    """The mirrored observation is `observation[sources] * signs`."""

    sources: Ints
    signs: Floats


def observation_mirror(policy: Policy) -> Mirror:
    sources: list[Ints] = []
    signs: list[Floats] = []
    start = 0
    for part in parts(policy):
        sources.append(start + _sources(part))
        signs.append(_signs(part))
        start += part.size
    return Mirror(np.concatenate(sources), np.concatenate(signs).astype(np.float32))


def _sources(part: Part) -> Ints:
    own = np.arange(part.size)
    if part.name in ("gaps", "frontiers"):
        return np.asarray(-own % part.size)
    if part.name.startswith("action_"):
        return np.asarray(own.reshape(len(ARCS), -1)[MIRRORED_ARCS].ravel())
    for patch in PATCHES:
        if patch.name == part.name:
            return own.reshape(patch.rows, patch.columns)[:, ::-1].ravel()
    return own


def _signs(part: Part) -> Floats:
    if part.name.endswith("_direction"):
        return np.array([1.0, -1.0])
    return np.full(part.size, -1.0 if part.name in ("turn", "veer") else 1.0)
