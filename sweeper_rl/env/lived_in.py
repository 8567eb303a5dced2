"""Training in scenes that people live in.

On a robot the network never meets a scenario bare: the job's map and its pilot stand between the two. Running those for
hundreds of robots would be far too slow, so this environment gives the network what they would:

- The floor grid and the routes leave out whatever stands on the floor, and the floor behind a door until it opens.
- A mover shows only in the lidar's sectors. One that the robot holds up turns back, as no pilot makes way for it.
- A low obstacle or a drop shows in those sectors once the robot has run into it. The robot then backs off by itself.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import core_count
from sweeper_rl.core.types import Array, Floats, Records
from sweeper_rl.env.batch import SimEnv
from sweeper_rl.env.discoveries import DISCOVERIES, SHUT_DOOR, discover, open_doors
from sweeper_rl.env.episodes import Stream, generator, random_start
from sweeper_rl.maps.floor import Floor, survey
from sweeper_rl.maps.polygons import with_walls
from sweeper_rl.maps.site import Site
from sweeper_rl.task.task import Task
from sweeper_rl.worlds.lived_in import DOOR, START_GAP, draw_scenario
from sweeper_rl.worlds.prop_tables import build_props
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Carry, Scenario

CARRIED_SHARE = 0.25  # of the scenes with a scenario
BACK_OFF = 0.2  # m; from top speed, the base stops with its nose 0.1 m over an edge


class LivedInSite(NamedTuple):
    scenario: Scenario | None
    at_first: Site  # with the floor on the robot's side of the shut door
    opened: Site


def lived_in_site(config: Config, site: Site, rng: np.random.Generator) -> LivedInSite:
    """No furniture is taken off the map: to the network, a moved piece would look just like an added one."""
    robot, start = config.robot, random_start(site.floor, rng)
    ideal_seconds = site.floor.ideal_seconds(robot)
    scenario = draw_scenario(site.scene, robot, start, ideal_seconds, rng, moved_share=0)
    furnished = with_walls(site.scene, scenario.lasting_polygons())
    opened = shut = survey(furnished, robot, start[:2])
    closed_off = furnished
    if door := scenario.obstacles.get(DOOR):
        closed_off = with_walls(furnished, [door.polygon])
        shut = survey(closed_off, robot, start[:2])
    shut = _starts_clear_of_movers(shut, scenario, robot.radius)
    if rng.random() < CARRIED_SHARE:
        carry = Carry(at=rng.uniform(0, ideal_seconds), to=random_start(shut, rng))
        scenario = scenario.model_copy(update={"carry": carry})
    at_first = replace(site, floor=shut, furnished=closed_off)
    return LivedInSite(scenario, at_first, replace(site, floor=opened, furnished=furnished))


def _starts_clear_of_movers(floor: Floor, scenario: Scenario, radius: float) -> Floor:
    """Random starts are drawn from the tiles that have room."""
    room = floor.room.copy()
    for mover in scenario.movers.values():
        room[np.linalg.norm(floor.nodes - mover.path[0], axis=-1) < mover.radius + radius + START_GAP / 2] = 0
    return replace(floor, room=room)


def lived_in_sites(config: Config, sites: Sequence[Site]) -> list[LivedInSite]:
    """`train.lived_in_share` of the sites get a scenario, evenly spread, so that rooms and homes both do."""
    train = config.train

    def site(index: int) -> LivedInSite:
        if math.floor((index + 1) * train.lived_in_share) == math.floor(index * train.lived_in_share):
            return LivedInSite(None, sites[index], sites[index])
        return lived_in_site(config, sites[index], generator(Stream.TRAINING_SCENARIOS, train.seed, index))

    with ThreadPool(core_count(train.threads)) as pool:
        return pool.map(site, range(len(sites)))


class LivedInEnv(SimEnv):
    """In the twin. The task has a second site for each scene with a door, to which a job moves when that opens."""

    def __init__(self, config: Config, sites: Sequence[LivedInSite], robots: int, pose_error: float = 0.0) -> None:
        super().__init__(config, [site.at_first for site in sites], "twin", robots, pose_error)
        self.world.props = build_props([site.scenario for site in sites])
        task_sites = list(self.sites)
        self._doors = np.zeros(2 * len(sites), SHUT_DOOR)  # by the task's site
        for index, site in enumerate(sites):
            if site.scenario and DOOR in site.scenario.obstacles:
                self._doors["bit"][index] = 1 << list(site.scenario.obstacles).index(DOOR)
                self._doors["leads_to"][index] = len(task_sites)
                task_sites.append(site.opened)
        self.task = Task(config, task_sites, robots)
        self._floor_cells = [int(site.opened.floor.cells.sum()) for site in sites]
        self._discoveries = np.zeros(robots, DISCOVERIES)
        robot = config.robot
        self._back_off_seconds = min(BACK_OFF, robot.reverse_limit) / robot.max_reverse if robot.max_reverse else 0.0

    def start(self, slot: int, episode: Episode) -> None:
        super().start(slot, episode)
        self.jobs["floor"][slot] = self._floor_cells[episode.site]  # floor behind the door is put off, not given up
        self._discoveries[slot] = 0

    def move(self, commands: Floats) -> Records:
        backing = self.world.bodies["t"] + STEP / 2 < self._discoveries["backs_until"]
        frames = super().move(np.where(backing[:, None], (-self.config.robot.max_reverse, 0.0), commands))
        world, config = self.world, self.config
        discover(
            self._discoveries, world.bodies, frames, world.situations, world.props, self.active,
            config.robot.radius, config.policy.sight, self._back_off_seconds,
        )  # fmt: skip
        open_doors(self.jobs, self.task.routes, self.task.grids, world.situations, self._doors)
        fell = world.situations["fell"][:, -1]
        self.jobs["max_steps"][fell] = 0  # which ends the job
        return frames

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {"discoveries": self._discoveries}
