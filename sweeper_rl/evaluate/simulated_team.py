"""A team's job in a simulator. Each robot runs its own software, and knows the others only by messages and scans."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.teams import robot_name
from sweeper_rl.core.types import Floats
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.evaluate.simulated_job import true_env
from sweeper_rl.evaluate.simulated_robot import FELL, FLAT, SimulatedRobot
from sweeper_rl.evaluate.true_home import TrueHome
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.site import Site
from sweeper_rl.mission.coverage import NO_LIMIT
from sweeper_rl.mission.status import Ending
from sweeper_rl.mission.team.member import Member
from sweeper_rl.safety.gate import STOP
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario
from sweeper_rl.worlds.slot import Slot

KILLED = "killed"
SWITCHED_OFF = KILLED, FELL, FLAT


class SimulatedTeam:
    """A message takes one decision to arrive. `env.task` keeps count of what is truly swept. Close it when done."""

    def __init__(
        self, config: Config, driver: Driver, site: Site, episodes: Sequence[Episode], world: str = "bullet",
        pose: str = "true", truth: Config | None = None, scenario: Scenario | None = None,
        places: Places | None = None, rooms: Sequence[str] = (),
    ) -> None:  # fmt: skip
        truth, places = truth or config, places or Places()
        self.home = TrueHome(site, episodes[0], config, truth, scenario)
        unlimited = replace(self.home.site, max_steps=NO_LIMIT)
        self.env = true_env(config, truth, unlimited, world, episodes, scenario, places.dock)
        self.home.note(self.env.world.situations[:, -1:])
        self.robots = [
            SimulatedRobot(
                config, copy.copy(driver), site, episode, Slot(self.env.world, slot), pose, places, rooms,
                self.home.site is not site, Member(robot_name(slot), config),
            )
            for slot, episode in enumerate(episodes)
        ]  # fmt: skip
        self.endings: list[str | None] = [None] * len(episodes)
        self.bytes_sent = np.zeros(len(episodes), int)
        self.reaches: Callable[[int, int], bool] = lambda _speaker, _listener: True  # the network

    @property
    def ending(self) -> str | None:
        """None until every robot's job is over. Then it is finished if any robot saw it finished."""
        if None in self.endings:
            return None
        survivors = [ending for ending in self.endings if ending not in SWITCHED_OFF]
        return Ending.FINISHED.value if Ending.FINISHED.value in survivors else (survivors or self.endings)[0]

    def kill(self, slot: int) -> None:
        """It stands where it is, and says no more."""
        self.endings[slot] = KILLED

    def advance(self) -> Floats:
        """Hold one command each. Returns the true [robot, step, (x, y, yaw, contact)]."""
        world, commands = self.env.world, np.tile(STOP, (len(self.robots), 1))
        running = [slot for slot, ending in enumerate(self.endings) if ending not in SWITCHED_OFF]
        world.frames["roller_off"] = True
        for slot in running:
            commands[slot] = self.robots[slot].command
            world.frames["roller_off"][slot] = self.robots[slot].job.is_in_transit
            self._broadcast(slot, running)
        self.env.drive(commands)
        self.env.active[:] = True
        self.home.note(world.situations)
        for slot, robot in enumerate(self.robots):
            if slot in running:
                robot.sense(world.frames.shape[1])
                self.endings[slot] = robot.own_ending or robot.why_it_stands()
            else:
                robot.note(world.frames.shape[1])
        return world.truth.copy()

    def _broadcast(self, speaker: int, running: list[int]) -> None:
        for text in self.robots[speaker].said:
            self.bytes_sent[speaker] += len(text)
            for listener in running:
                if listener != speaker and self.reaches(speaker, listener) and (member := self.robots[listener].member):
                    member.hear(text)

    def close(self) -> None:
        self.env.close()
