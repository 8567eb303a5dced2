"""A network's score in a second or two: alone, in one batch of twin rooms."""

from collections.abc import Callable, Sequence

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.policy_file import Network
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import Stream, draw_episode, evaluation_rooms, generator
from sweeper_rl.maps.site import Site
from sweeper_rl.task.score import measures


class QuickScore:
    def __init__(self, config: Config, jobs: int, sites: Sequence[Site] = ()) -> None:
        """On these sites, or else in the first rooms of the suite."""
        if sites:
            self._episodes = [draw_episode(config, sites, generator(Stream.EVALUATION, 0, k)) for k in range(jobs)]
        else:
            sites, self._episodes = evaluation_rooms(config, jobs)
        self._env = SimEnv(config, sites, "twin", jobs)

    def of(self, network: Network) -> dict[str, float]:
        """Actions are drawn as in training, so that one stall does not decide a job."""
        random = np.random.default_rng(0)
        return self.of_actor(lambda observations: network.draw(observations, random))

    def of_actor(self, act: Callable[[Floats], Floats]) -> dict[str, float]:
        """The mean of each measure."""
        env = self._env
        for slot, episode in enumerate(self._episodes):
            env.start(slot, episode)
        while env.active.any():
            env.step(act(env.observations))
        return {name: float(values.mean()) for name, values in measures(env.jobs, env.config.robot).items()}
