"""One recorded episode."""

from typing import NamedTuple

import numpy as np

from sweeper_rl.core.types import Floats


class RecordedEpisode(NamedTuple):
    observations: Floats  # [decision + 1, feature]
    actions: Floats  # [decision, 2], each from -1 to 1
    terms: Floats  # [decision, term], unweighted
    finished: bool  # otherwise it was cut off, and the job would have gone on


class Notes:
    """An episode as it is being recorded."""

    def __init__(self, observation: Floats) -> None:
        self._observations = [observation.copy()]
        self._actions: list[Floats] = []
        self._terms: list[Floats] = []

    def __len__(self) -> int:
        return len(self._actions)

    def add(self, action: Floats, terms: Floats, next_observation: Floats) -> None:
        self._actions.append(np.clip(action, -1, 1))
        self._terms.append(terms.copy())
        self._observations.append(next_observation.copy())

    def episode(self, finished: bool) -> RecordedEpisode:
        observations, actions, terms = (
            np.array(x, np.float32) for x in (self._observations, self._actions, self._terms)
        )
        return RecordedEpisode(observations, actions, terms, finished)
