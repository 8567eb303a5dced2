"""`sweeper demo`."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from sweeper_rl.cli import up
from sweeper_rl.config.schema import Robot
from sweeper_rl.errors import UserError
from sweeper_rl.maps.mapfile import save_map
from sweeper_rl.maps.places_file import save_places
from sweeper_rl.worlds.demo_home import furnish
from sweeper_rl.worlds.homes import random_home
from sweeper_rl.worlds.scenario_file import save_scenario

FILES = {"map": "map.yaml", "scenario": "scenario.yaml", "places": "places.yaml"}


def run(arguments: Namespace) -> int:
    """A home that is there already is used again, with the edits that were made on the page."""
    if arguments.seed < 0:
        raise UserError("--seed should be 0 or more; correct it")
    folder = Path("runs", f"demo-{arguments.seed}")
    if not (folder / FILES["places"]).exists():
        scene = random_home(np.random.default_rng(arguments.seed))
        places, scenario = furnish(scene, Robot())
        folder.mkdir(parents=True, exist_ok=True)
        save_map(scene, folder / FILES["map"])
        save_scenario(scenario, folder / FILES["scenario"])
        save_places(places, folder / FILES["places"])
    print(f"The home is in {folder}. Ctrl-C ends the demo.")
    words = [f"{name}:={folder / file}" for name, file in FILES.items()]
    words += ["web:=8080", "speed:=2", "localizer:=builtin", *arguments.arguments]
    return up.run(Namespace(stack="run_sim", arguments=words, plan=False))
