"""`sweeper eval`."""

import json
import math
from argparse import Namespace

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Pose
from sweeper_rl.drivers.catalogue import load_driver, require_fit
from sweeper_rl.env.episodes import home_site
from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.evaluation import Evaluation, describe, evaluate, stage
from sweeper_rl.evaluate.suites import suite_config
from sweeper_rl.files import claimed_empty, require_empty
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.site import Site
from sweeper_rl.signals import StopRequest
from sweeper_rl.worlds.scenario_file import load_scenario

MAX_EPISODES = 100_000


def given_start(arguments: Namespace) -> Pose | None:
    if arguments.start and not (arguments.map and all(map(math.isfinite, arguments.start))):
        raise UserError("--start is a place on a map; give --map and three finite numbers")
    return tuple(arguments.start) if arguments.start else None


def read_site(arguments: Namespace, config: Config, suite: str) -> Site | None:
    """None where scenes are generated."""
    return (
        home_site(config, load_map(arguments.map), given_start(arguments), suite == "rooms") if arguments.map else None
    )


def run(arguments: Namespace) -> int:
    suite = arguments.suite or ("homes" if arguments.map else "rooms")
    start = given_start(arguments)
    episodes = (1 if start else 3 if arguments.map else 20) if arguments.episodes is None else arguments.episodes
    if not 1 <= episodes <= MAX_EPISODES or arguments.seed < 0:
        raise UserError(f"--episodes should be 1 to {MAX_EPISODES:,} and --seed 0 or more; correct them")
    pose = arguments.pose or ("coarse" if suite == "lived_in" else "true")
    if pose != "true" and arguments.world != "bullet":
        raise UserError(
            f"--pose {pose} needs whole scans, which the twin lacks; give --pose true, or leave out --world"
        )
    scenario = load_scenario(arguments.scenario) if arguments.scenario else None
    require_empty(arguments.out, "choose another --out")
    driver = load_driver(arguments.policy)
    config = suite_config(suite, driver, arguments.config, arguments.robot, arguments.changes)
    truth = load_config(robot=arguments.true_robot, base=config) if arguments.true_robot else None
    site = read_site(arguments, config, suite)
    require_fit(driver, site.scene if site else None, config.robot)
    StopRequest(interrupts=True)  # so that SIGTERM, too, ends the workers
    spec = Evaluation(
        config, driver, arguments.out, arguments.world, suite, site, start, arguments.seed, pose, truth, scenario
    )
    if scenario:
        stage(spec, 0)  # refuses one that does not suit the home, before any folder is made
    with claimed_empty(arguments.out, "choose another --out"):
        summary = evaluate(spec, episodes)
    print(json.dumps(summary) if arguments.json else f"{describe(summary)}\nPaths and pictures: {arguments.out}")
    return 0
