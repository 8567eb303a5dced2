"""Robots that meet at a doorway, each on its way to the room that the other comes from."""

import math
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from sweeper_rl.config.load import changed
from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.env.episodes import home_site
from sweeper_rl.evaluate.simulated_team import SimulatedTeam
from sweeper_rl.maps.floor import TILE
from sweeper_rl.maps.scene import Scene
from sweeper_rl.worlds.protocol import Episode

PIXEL = 0.05  # m
ROOM = 4.0  # m along each side
WORK_FROM = 2.0  # m from the doorway
THROUGH = 1.0  # m past it, at which a robot has got through
DEADLOCK_AFTER = 90.0  # s
NO_LITTER = np.zeros((0, 2))


class Doorway(NamedTuple):
    """It is centred on (0, 0), and leads along x."""

    width: float
    length: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Doorway":
        """One in three is a corridor."""
        return cls(rng.uniform(0.5, 1.0), rng.uniform(0.6, 3.0) if rng.random() < 1 / 3 else rng.uniform(0.1, 0.3))

    def scene(self) -> Scene:
        half_length = ROOM + self.length / 2
        y, x = np.mgrid[-ROOM / 2 : ROOM / 2 : PIXEL, -half_length:half_length:PIXEL] + PIXEL / 2
        free = (np.abs(x) > self.length / 2) | (np.abs(y) < self.width / 2)
        return Scene.from_grid(free, PIXEL, (-half_length, -ROOM / 2))

    def starts(self, robots: int, rng: np.random.Generator) -> list[Pose]:
        """On alternate sides and facing it, so that they arrive at about the same time."""
        starts: list[Pose] = []
        while len(starts) < robots:
            side = (-1) ** len(starts)
            x, y = side * (self.length / 2 + rng.uniform(0.3, 1.5)), rng.uniform(-0.8, 0.8)
            if all(math.dist((x, y), other[:2]) > 0.6 for other in starts):
                starts.append((x, y, math.atan2(-y, -x) + rng.normal(0, 0.3)))
        return starts


class Meeting(NamedTuple):
    seconds: float  # until all were through; infinite for a deadlock
    paths: Floats  # the true [robot, step, (x, y, yaw, contact)]


def meet(
    config: Config, driver: Driver, doorway: Doorway, starts: Sequence[Pose], world: str = "bullet", seed: int = 0
) -> Meeting:
    config = changed(config, {"team.split": False})
    site = home_site(config, doorway.scene())
    episodes = [Episode(0, start, NO_LITTER, seed + slot) for slot, start in enumerate(starts)]
    onward = -np.sign([x for x, _, _ in starts])
    tile_x = site.floor.origin[0] + (np.arange(site.floor.bits.shape[1]) + 0.5) * TILE
    with closing(SimulatedTeam(config, driver, site, episodes, world)) as team:
        for robot, direction in zip(team.robots, onward, strict=True):
            is_beyond = direction * tile_x > doorway.length / 2 + WORK_FROM
            robot.coverage.use_share(np.broadcast_to(is_beyond, site.floor.bits.shape) * ~np.uint64(0))
        paths, are_through = team.env.world.truth[:, -1:].copy(), np.zeros(len(starts), bool)
        while not are_through.all() and paths.shape[1] * STEP < DEADLOCK_AFTER:
            paths = np.concatenate([paths, team.advance()], axis=1)
            are_through |= onward * paths[:, -1, 0] > doorway.length / 2 + THROUGH
    return Meeting(paths.shape[1] * STEP if are_through.all() else math.inf, paths)
