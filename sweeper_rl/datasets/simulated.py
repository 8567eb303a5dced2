"""Episodes of a policy in a simulator. As in the Gymnasium environments, the brake acts and recovery does not."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.datasets.episode import Notes, RecordedEpisode
from sweeper_rl.drivers.actions import menu_for
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.protocol import Driver, Situation
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.episodes import Stream, draw_episode, generator, room_site
from sweeper_rl.maps.layers import LayeredMap
from sweeper_rl.maps.site import Site
from sweeper_rl.safety.brake import Commander, policy_commander


@dataclass(frozen=True)
class Recording:
    config: Config
    driver: Driver
    world: str = "twin"
    sites: Sequence[Site] = ()  # taken in turn; none for a generated room each time
    start: Pose | None = None
    seed: int = 0
    explore: float = 0.0  # share of the decisions that are random

    def episodes(self, count: int) -> Iterator[RecordedEpisode]:
        return map(self.episode, range(count))

    def episode(self, index: int) -> RecordedEpisode:
        """From a random stream of its own, so that no data set holds a room of the evaluation."""
        config, driver = self.config, self.driver
        rng = generator(Stream.RECORDING, self.seed, index)
        site = self.sites[index % len(self.sites)] if self.sites else room_site(config, rng)
        brake = Commander(config) if isinstance(driver, PlannerDriver) else policy_commander(config)
        with closing(SimEnv(config, [site], self.world, 1)) as env:
            env.start(0, draw_episode(config, [site], rng, self.start))
            driver.begin(Situation(env.task, LayeredMap(site.scene, config.robot.radius), rng))
            notes = Notes(env.observations[0])
            while env.active[0]:
                frames = env.task.foreseen(env.world.frames)
                if rng.random() < self.explore:
                    action = self._random_action(rng)
                    driver.forget_plan()
                else:
                    action = driver.act(frames[0, -1])
                outcome = env.drive(brake(action[None], frames))
                notes.add(action, outcome.terms[0], env.observations[0])
            return notes.episode(finished=bool(env.jobs["finished"][0]))

    def _random_action(self, rng: np.random.Generator) -> Floats:
        policy = self.config.policy
        return np.asarray(rng.choice(menu_for(policy)) if policy.actions == "menu" else rng.uniform(-1, 1, 2))
