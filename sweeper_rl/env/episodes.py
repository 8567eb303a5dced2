"""Sites and the episodes drawn on them. Training and evaluation use random streams that never meet."""

import math
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from multiprocessing.pool import ThreadPool

import numpy as np

from sweeper_rl.config.schema import Config
from sweeper_rl.core.frames import STEP
from sweeper_rl.core.kernel import core_count
from sweeper_rl.core.types import Floats, Pose
from sweeper_rl.errors import UserError
from sweeper_rl.maps.floor import CELL, SIDE, TILE_CELLS, Floor, survey
from sweeper_rl.maps.map_folder import map_files
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.scene import Scene
from sweeper_rl.maps.site import Site
from sweeper_rl.maps.zones import NO_ZONES, Zones
from sweeper_rl.worlds.homes import random_home
from sweeper_rl.worlds.protocol import Episode
from sweeper_rl.worlds.rooms import random_room


class Stream(IntEnum):
    TRAINING_SCENES = 1
    TRAINING_EPISODES = 2
    EVALUATION = 3
    EVALUATION_SCENARIOS = 4
    TRAINING_SCENARIOS = 5
    TRAINING_BASES = 6
    PRACTICE = 7
    RECORDING = 8


def generator(stream: Stream, seed: int, index: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, index)))


def room_site(config: Config, rng: np.random.Generator) -> Site:
    return home_site(config, random_room(rng), as_room=True)


def home_site(
    config: Config, scene: Scene, start: Pose | None = None, as_room: bool = False, zones: Zones = NO_ZONES
) -> Site:
    """A whole map, with no litter and time in proportion to its floor, unless it is to follow a room's rules."""
    floor = survey(zones.walled_off(scene), config.robot, start[:2] if start else None)
    if as_room:
        return Site(scene, floor, config.task.max_steps, littered=True, zones=zones)
    max_steps = math.ceil(config.task.time_allowance * floor.ideal_seconds(config.robot) / STEP)
    return Site(scene, floor, max_steps, littered=False, zones=zones)


def map_sites(config: Config, path: str, start: Pose | None = None) -> dict[str, Site]:
    """Of a map, or of each in a folder, by name."""
    sites = {}
    for name, file in map_files(path).items():
        scene = load_map(file)
        try:
            sites[name] = home_site(config, scene, start)
        except UserError as error:
            raise UserError(f"map {file}: {error}") from None
    return sites


def training_sites(config: Config) -> list[Site]:
    """The user's maps, or `train.scenes` generated rooms and homes."""
    train = config.train
    if train.map:
        return list(map_sites(config, train.map).values())
    homes = round(train.home_share * train.scenes)

    def site(index: int) -> Site:
        rng = generator(Stream.TRAINING_SCENES, train.seed, index)
        return home_site(config, random_home(rng)) if index < homes else room_site(config, rng)

    with ThreadPool(core_count(train.threads)) as pool:  # the distance transforms let go of the interpreter's lock
        return pool.map(site, range(train.scenes))


def draw_episode(config: Config, sites: Sequence[Site], rng: np.random.Generator, start: Pose | None = None) -> Episode:
    """A random site, a random start unless one is given, and litter on reachable floor."""
    index = int(rng.integers(len(sites)))
    site = sites[index]
    pieces = rng.integers(config.task.litter_min, config.task.litter_max + 1) if site.littered else 0
    litter = _scatter(site.floor, int(pieces), rng)
    start = start or random_start(site.floor, rng)
    return Episode(site=index, start=start, litter=litter, seed=int(rng.integers(2**63)))


def evaluation_episode(
    config: Config, seed: int, index: int, suite: str = "rooms", site: Site | None = None, start: Pose | None = None
) -> tuple[Site, Episode]:
    """On `site`, or on a generated scene of the suite's kind."""
    rng = generator(Stream.EVALUATION, seed, index)
    if site is None:
        site = room_site(config, rng) if suite == "rooms" else home_site(config, random_home(rng))
    return site, draw_episode(config, [site], rng, start)


def evaluation_rooms(config: Config, count: int) -> tuple[list[Site], list[Episode]]:
    """The suite's first rooms, for one batch."""
    sites = []
    episodes = []
    for index in range(count):
        site, episode = evaluation_episode(config, 0, index)
        sites.append(site)
        episodes.append(replace(episode, site=index))
    return sites, episodes


def random_start(floor: Floor, rng: np.random.Generator) -> Pose:
    tiles = np.flatnonzero(floor.room)
    x, y = floor.nodes.reshape(-1, 2)[tiles[rng.integers(len(tiles))]]
    return float(x), float(y), rng.uniform(-math.pi, math.pi)


def _scatter(floor: Floor, count: int, rng: np.random.Generator) -> Floats:
    """[piece, xy]. Every reachable cell is equally likely: number them tile after tile, and draw numbers."""
    cells = floor.cells.ravel()
    ends = np.cumsum(cells, dtype=np.int64)
    picks = rng.integers(ends[-1], size=count)
    tiles = np.searchsorted(ends, picks, side="right")
    bits = np.unpackbits(floor.bits.ravel()[tiles].view(np.uint8), bitorder="little").reshape(count, TILE_CELLS)
    rank_in_tile = picks - ends[tiles] + cells[tiles]
    within = (bits.cumsum(axis=1) > rank_in_tile[:, None]).argmax(axis=1)  # the place of that set bit
    row, column = np.divmod(tiles, floor.bits.shape[1])
    xy = np.stack([column * SIDE + within % SIDE, row * SIDE + within // SIDE], axis=-1)
    return np.asarray((xy + 0.5) * CELL + floor.origin)
