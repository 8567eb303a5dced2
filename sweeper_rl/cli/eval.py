"""`sweeper eval`."""

import json
import math
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.core.teams import checked_size
from sweeper_rl.core.types import Pose
from sweeper_rl.drivers.catalogue import for_no_map, load_driver, require_fit
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.evaluation import Evaluation, evaluate, evaluate_maps, stage
from sweeper_rl.evaluate.suites import suite_config
from sweeper_rl.evaluate.summary import describe
from sweeper_rl.files import claimed_empty, require_empty
from sweeper_rl.maps.map_folder import is_map_folder, map_files
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.places_file import load_places
from sweeper_rl.maps.places_fit import fitted_zones, require_out_of_zones, require_reachable
from sweeper_rl.maps.site import Site
from sweeper_rl.signals import StopRequest
from sweeper_rl.worlds.scenario_file import load_scenario

MAX_EPISODES = 100_000


def given_start(arguments: Namespace) -> Pose | None:
    if arguments.start and not (arguments.map and all(map(math.isfinite, arguments.start))):
        raise UserError("--start is a place on a map; give --map and three finite numbers")
    return tuple(arguments.start) if arguments.start else None


class Home(NamedTuple):
    site: Site | None  # None where scenes are generated
    start: Pose | None  # None for a random one
    places: Places
    rooms: tuple[str, ...]


def read_home(arguments: Namespace, config: Config, suite: str) -> Home:
    """With a dock and no --start, the job starts on the dock."""
    start = given_start(arguments)
    if not arguments.map:
        if arguments.places or arguments.rooms or suite == "households":
            raise UserError("places and rooms are those of one home; give its --map and --places")
        return Home(None, start, Places(), ())
    scene = load_map(arguments.map)
    places = load_places(path) if (path := _places_path(arguments, suite)) else Places()
    rooms = places.rooms_named(arguments.rooms)
    zones = fitted_zones(places, scene, config.robot)
    if start:
        require_out_of_zones(zones, start, config.robot)
    start = start or (places.dock.pose if places.dock else None)
    site = home_site(config, scene, start, suite == "rooms", zones)
    require_reachable(places, rooms, site, config.robot)
    return Home(site, start, places, rooms)


def read_homes(arguments: Namespace, config: Config, suite: str) -> dict[str, Home]:
    """Of a folder of maps. All are read first, so that a bad one is refused before any job runs."""
    for flag in ("start", "places", "rooms", "scenario"):
        if vars(arguments)[flag]:
            raise UserError(f"--{flag} is for one map, and {arguments.map} is a folder; give one map, or leave it out")
    homes = {}
    for name, file in map_files(arguments.map).items():
        try:
            homes[name] = read_home(Namespace(**vars(arguments) | {"map": file}), config, suite)
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
    return homes


def _places_path(arguments: Namespace, suite: str) -> Path | None:
    if arguments.places or suite != "households":
        return Path(arguments.places) if arguments.places else None
    beside = Path(arguments.map).expanduser().with_name("places.yaml")
    if not beside.exists():
        raise UserError(f"the suite households starts from a dock, and there is no {beside}; give --places")
    return beside


def chosen_pose(arguments: Namespace, suite: str) -> str:
    estimated = "amcl" if arguments.unmapped else "coarse"
    pose: str = arguments.pose or (estimated if suite == "lived_in" else "true")
    if pose != "true" and arguments.world != "bullet":
        raise UserError(
            f"--pose {pose} needs whole scans, which the twin lacks; give --pose true, or leave out --world"
        )
    return pose


def check_unmapped(arguments: Namespace, pose: str) -> None:
    if arguments.world != "bullet":
        raise UserError("--unmapped needs whole scans, which the twin lacks; leave out --world")
    if pose not in ("true", "amcl"):
        raise UserError(f"--pose {pose} needs a map; with --unmapped give --pose true, or amcl for the mapper's own")
    if arguments.rooms:
        raise UserError("a robot with no map knows no rooms; leave out --rooms or --unmapped")
    if arguments.robots != 1:
        raise UserError("a team needs a map to share; leave out --robots or --unmapped")


def run(arguments: Namespace) -> int:
    suite = arguments.suite or ("households" if arguments.places else "homes" if arguments.map else "rooms")
    episodes = 1 if arguments.episodes is None else arguments.episodes
    if not 1 <= episodes <= MAX_EPISODES or arguments.seed < 0:
        raise UserError(f"--episodes should be 1 to {MAX_EPISODES:,} and --seed 0 or more; correct them")
    pose = chosen_pose(arguments, suite)
    if arguments.unmapped:
        check_unmapped(arguments, pose)
    scenario = load_scenario(arguments.scenario) if arguments.scenario else None
    require_empty(arguments.out, "choose another --out")
    driver = load_driver(for_no_map(arguments.policy) if arguments.unmapped else arguments.policy)
    config = suite_config(suite, driver, arguments.config, arguments.robot, arguments.changes)
    truth = load_config(robot=arguments.true_robot, base=config) if arguments.true_robot else None
    is_folder = is_map_folder(arguments.map or "")
    homes = read_homes(arguments, config, suite) if is_folder else {"": read_home(arguments, config, suite)}
    first = next(iter(homes.values()))
    if arguments.episodes is None:
        episodes = 1 if first.start else 3 if first.site else 20
    for home in homes.values():
        require_fit(driver, home.site.scene if home.site and not arguments.unmapped else None, config.robot)
    StopRequest(interrupts=True)  # so that SIGTERM, too, ends the workers
    shared = Evaluation(
        config, driver, arguments.out, arguments.world, suite, seed=arguments.seed, pose=pose, truth=truth,
        scenario=scenario, both_ways=not arguments.once, robots=checked_size(arguments.robots),
        unmapped=arguments.unmapped,
    )  # fmt: skip
    specs = {name: replace(shared, **home._asdict()) for name, home in homes.items()}
    if scenario or shared.robots > 1:
        for spec in specs.values():
            stage(spec, 0)  # refuses a scenario or a team that does not suit the home, before any folder is made
    with claimed_empty(arguments.out, "choose another --out"):
        summary = evaluate_maps(specs, episodes) if is_folder else evaluate(specs[""], episodes)
    print(json.dumps(summary) if arguments.json else f"{describe(summary)}\nPaths and pictures: {arguments.out}")
    return 0
