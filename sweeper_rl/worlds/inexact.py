"""A home whose walls are not quite where its map has them."""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage, special

from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.maps.distance import signed_distance
from sweeper_rl.maps.floor import CELL, fine_grid
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.scenario import Scenario

KNOTS = 1.0  # m between places whose offsets have nothing to do with each other
STANDING_GAP = 0.005  # m around a robot that is already there


def shift_walls(scene: Scene, most: float, seed: int) -> Scene:
    """Each stretch of wall moves in or out, by a distance drawn evenly from up to `most` metres. No wall vanishes."""
    free, origin = fine_grid(scene)
    distances = signed_distance(free, CELL)
    offsets = most * _smooth_uniform(free.shape, np.random.default_rng(seed))
    half_thickness = ndimage.maximum_filter(-distances, 2 * math.ceil(most / CELL) + 3)
    offsets = np.maximum(offsets, -np.maximum(half_thickness - CELL / 2, 0))
    return Scene.from_grid(distances > offsets, CELL, origin)


def built_around(episode: Episode, mapped: Scene, config: Config, put_down_at: Pose | None = None) -> Scene:
    """This episode's own walls, by `noise.walls`. They give way where the robot starts, and where it is put down."""
    if not config.noise.walls:
        return mapped
    scene = shift_walls(mapped, config.noise.walls, episode.seed)
    free = scene.free.copy()
    rows, columns = free.shape
    for x, y, _ in filter(None, (episode.start, put_down_at)):
        dx = scene.origin[0] + (np.arange(columns) + 0.5) * scene.resolution - x
        dy = scene.origin[1] + (np.arange(rows) + 0.5) * scene.resolution - y
        free |= np.hypot(dx, dy[:, None]) < config.robot.radius + STANDING_GAP + scene.resolution / math.sqrt(2)
    return Scene.from_grid(free, scene.resolution, scene.origin)


def true_walls(episode: Episode, mapped: Scene, config: Config, scenario: Scenario | None) -> Scene:
    """As `built_around`, from the scenario's true map if there is one."""
    scenario = scenario or Scenario()
    return built_around(episode, scenario.true_map or mapped, config, scenario.carry.to if scenario.carry else None)


def as_built(site: Site, most: float, seed: int) -> Site:
    """The site for a world to simulate, while the task keeps the map's."""
    return replace(site, scene=shift_walls(site.scene, most, seed)) if most else site


def _smooth_uniform(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """A smooth field over cells, whose every value is drawn evenly from -1 to 1."""
    rows, columns = (_blend(cells) for cells in shape)
    normal = rows @ random.standard_normal((rows.shape[1], columns.shape[1])) @ columns.T
    return np.asarray(special.erf(normal / math.sqrt(2)))


def _blend(cells: int) -> Floats:
    """[cell, knot] weights whose squares sum to 1, so that a cell between knots varies as much as one on a knot."""
    places = np.arange(cells) * CELL / KNOTS
    away = np.abs(places[:, None] - np.arange(math.ceil(places[-1]) + 1))
    return np.asarray(np.cos(np.minimum(away, 1) * math.pi / 2))
