"""`sweeper record`."""

import json
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from sweeper_rl.cli.eval import MAX_EPISODES, given_start
from sweeper_rl.cli.main import INTERRUPTED
from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.core.kernel import use_threads
from sweeper_rl.datasets.episode import RecordedEpisode
from sweeper_rl.datasets.from_bag import bag_episodes
from sweeper_rl.datasets.reading import flags_for
from sweeper_rl.datasets.simulated import Recording
from sweeper_rl.datasets.writing import DatasetWriter
from sweeper_rl.drivers.catalogue import driver_config, load_driver, require_fit
from sweeper_rl.env.episodes import map_sites
from sweeper_rl.errors import UserError
from sweeper_rl.files import claimed_empty, require_empty
from sweeper_rl.maps.map_folder import is_map_folder
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.signals import StopRequest
from sweeper_rl.terminal import counted

USUAL_EPISODES = 20
FOR_SIMULATION = "policy", "episodes", "explore", "world"  # flags


class Source(NamedTuple):
    config: Config
    name: str
    episodes: Iterator[RecordedEpisode]


def run(arguments: Namespace) -> int:
    out = arguments.out.expanduser()
    require_empty(out, "choose another --out")
    if arguments.start and is_map_folder(arguments.map or ""):
        raise UserError(f"--start is for one map, and {arguments.map} is a folder; give one map, or leave it out")
    StopRequest(interrupts=True)
    use_threads(1)
    config, name, episodes = _from_bags(arguments) if arguments.bag else _from_simulation(arguments)
    first = next(episodes)  # most mistakes show here, before any file is made
    with claimed_empty(out, "choose another --out"), closing(DatasetWriter(out, config, name)) as writer:
        try:
            for episode in chain([first], episodes):
                writer.add(episode)
        except (KeyboardInterrupt, UserError) as error:
            print(f"Stopped. {out} keeps the episodes that were whole.", file=sys.stderr)
            if isinstance(error, UserError):
                raise
            return INTERRUPTED
    figures = {"episodes": writer.episodes, "decisions": writer.decisions, "observation": config.policy.observation}
    print(json.dumps(figures | {"data": str(out)}) if arguments.json else _describe(writer, config, arguments.out))
    return 0


def _describe(writer: DatasetWriter, config: Config, out: Path) -> str:
    flags = f"--data {shlex.quote(str(out))} {flags_for(config.policy)}".strip()
    return (
        f"Recorded {writer.episodes} episodes, with {writer.decisions:,} decisions "
        f"and the observation `{config.policy.observation}`.\n"
        f"Learn from them with: sweeper train --algo iql {flags} --out RUN"
    )


def _from_simulation(arguments: Namespace) -> Source:
    if not arguments.policy:
        raise UserError("there is nothing to record; give --policy, or --bag and --map")
    count = USUAL_EPISODES if arguments.episodes is None else arguments.episodes
    explore = arguments.explore or 0.0
    if not (1 <= count <= MAX_EPISODES and arguments.seed >= 0 and 0 <= explore <= 1):
        raise UserError(f"--episodes should be 1 to {MAX_EPISODES:,}, --seed 0 or more, --explore 0 to 1; correct them")
    start = given_start(arguments)
    driver = load_driver(arguments.policy)
    config = driver_config(driver, arguments.config, arguments.robot, arguments.changes)
    sites = list(map_sites(config, arguments.map, start).values()) if arguments.map else []
    for site in sites:
        require_fit(driver, site.scene, config.robot)
    if not sites:
        require_fit(driver, None, config.robot)
    recording = Recording(config, driver, arguments.world or "twin", sites, start, arguments.seed, explore)
    return Source(config, arguments.policy, counted(recording.episodes(count), count, "recording"))


def _from_bags(arguments: Namespace) -> Source:
    for flag in FOR_SIMULATION:
        if vars(arguments)[flag] is not None:
            raise UserError(f"--{flag} is for simulation, and a bag holds what was driven already; leave one out")
    if not arguments.map or is_map_folder(arguments.map):
        raise UserError("a bag's observations are rebuilt on its map; give that one --map")
    if arguments.start and len(arguments.bag) > 1:
        raise UserError("--start is where one bag begins; give one bag, or leave it out")
    bags = [bag.expanduser() for bag in arguments.bag]
    for bag in bags:
        if not bag.exists():
            raise UserError(f"no bag {bag}; check the path")
    config = load_config(arguments.config, arguments.robot, arguments.changes)
    scene, start = load_map(arguments.map), given_start(arguments)
    episodes = chain.from_iterable(bag_episodes(bag, scene, config, start) for bag in bags)
    return Source(config, "a robot's log", episodes)
