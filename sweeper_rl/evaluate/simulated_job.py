"""One robot's job in a simulator, with the true home around it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.evaluate.simulated_robot import LOST, SimulatedRobot
from sweeper_rl.evaluate.true_home import TrueHome
from sweeper_rl.maps.places import Dock, Places
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.coverage import NO_LIMIT
from sweeper_rl.mission.status import Ending
from sweeper_rl.worlds.prop_tables import build_props
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario


def true_env(
    config: Config, truth: Config, site: Site, world: str, episodes: Sequence[Episode], scenario: Scenario | None,
    dock: Dock | None,
) -> SimEnv:  # fmt: skip
    """With one robot started for each episode. `site` has the true walls. The task counts what is truly swept."""
    counting = changed(config, {"task.coverage_goal": 1})  # only the robot's own belief ends the job
    simulated = changed(truth, {"noise.walls": 0})  # they have been moved already
    env = SimEnv(counting, [site], world, len(episodes), truth=simulated, team_size=len(episodes))
    env.world.props = build_props([scenario], dock)
    for slot, episode in enumerate(episodes):
        env.start(slot, episode)
    return env


class SimulatedJob(SimulatedRobot):
    """`env.task` keeps count of what is truly swept. Close it when done."""

    def __init__(
        self, config: Config, driver: Driver, site: Site, episode: Episode, world: str = "bullet", pose: str = "true",
        truth: Config | None = None, true_site: Site | None = None, scenario: Scenario | None = None,
        places: Places | None = None, rooms: Sequence[str] = (), unmapped: bool = False,
    ) -> None:  # fmt: skip
        """`truth`, `true_site` and `scenario` are what to simulate, where that is not what the robot is told."""
        truth, places = truth or config, places or Places()
        self._is_open_ended = bool(places.dock or rooms)  # the site's limit is not that of this job
        self.home = TrueHome(true_site or site, episode, config, truth, scenario)
        self.true_site = self.home.site
        simulated = replace(self.true_site, max_steps=NO_LIMIT) if self._is_open_ended else self.true_site
        self.env = true_env(config, truth, simulated, world, [episode], scenario, places.dock)
        self.home.note(self.env.world.situations[:, -1:])
        walls_differ = self.true_site is not site
        super().__init__(
            config, driver, site, episode, self.env.world, pose, places, rooms, walls_differ, unmapped=unmapped
        )

    @property
    def robots(self) -> Sequence[SimulatedRobot]:
        return [self]

    @property
    def ending(self) -> str | None:
        """Why the job is over, or None while it is not."""
        if ending := self.own_ending:
            return ending
        if self._is_open_ended:
            return self.why_it_stands()
        if self.env.active[0]:
            return None
        if not self._has_begun:
            return LOST
        return Ending.FINISHED.value if self.env.jobs["finished"][0] else Ending.OUT_OF_TIME.value

    def advance(self) -> Floats:
        """Hold one command. Returns the true [step, (x, y, yaw, contact)]."""
        self.env.world.frames["roller_off"] = self.job.is_in_transit
        steps = self.env.drive(np.array([self.command])).steps
        self.env.active |= self._is_open_ended
        self.home.note(self.env.world.situations[:, :steps])
        self.sense(steps)
        return self.env.world.truth[0, :steps].copy()

    def close(self) -> None:
        self.env.close()
