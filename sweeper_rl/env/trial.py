"""A trial of a network alone: the same jobs in the twin for every candidate, so that their times can be compared."""

from collections.abc import Callable, Sequence

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.protocol import Episode

STALLED = 25  # decisions without new floor; from then on actions are drawn at random, which stands in for recovery
OUTLIER = 1.25  # times the median on its site; no job counts as longer, as recovery would have stepped in
CHECK_EVERY = 50  # decisions


class Trial:
    def __init__(self, config: Config, sites: Sequence[Site], episodes: Sequence[Episode]) -> None:
        self._env = SimEnv(config, sites, "twin", len(episodes))
        self._episodes = episodes
        self._sites = np.array([episode.site for episode in episodes])

    def run(
        self, network: Network, to_beat: float = np.inf, may_go_on: Callable[[], bool] = lambda: True
    ) -> Floats | None:
        """Each job's steps. None as soon as their mean can no longer come under `to_beat`, or it may not go on."""
        assert network.menu is not None
        env = self._env
        for slot, episode in enumerate(self._episodes):
            env.start(slot, episode)
        random = np.random.default_rng(0)
        actions = np.zeros((len(env.active), 2), np.float32)
        fruitless = np.zeros(len(env.active), int)
        decisions = 0
        while env.active.any():
            logits = network.outputs(env.observations[env.active])
            logits += (fruitless[env.active, None] > STALLED) * random.gumbel(size=logits.shape)
            actions[env.active] = network.menu[logits.argmax(axis=1)]
            env.step(actions)
            fruitless = np.where(env.task.events["new_tiles"] > 0.05, 0, fruitless + 1)
            decisions += 1
            if decisions % CHECK_EVERY == 0:
                steps = self._steps()
                if steps.mean() >= to_beat or not may_go_on():
                    return None
                env.active &= steps == env.jobs["steps"]  # the rest are outliers already
        return self._steps()

    def _steps(self) -> Floats:
        """So far. None of them can fall as the jobs go on."""
        steps: Floats = self._env.jobs["steps"].astype(float)
        for site in np.unique(self._sites):
            here = self._sites == site
            steps[here] = np.minimum(steps[here], OUTLIER * np.median(steps[here]))
        return steps
