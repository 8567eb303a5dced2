"""`sweeper practice`."""

import json
import shlex
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from sweeper_rl.cli.eval import given_start
from sweeper_rl.cli.main import INTERRUPTED
from sweeper_rl.config.load import changed, keys, load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.drivers.catalogue import BEST
from sweeper_rl.drivers.policy_file import load_policy
from sweeper_rl.drivers.practised import Practice
from sweeper_rl.errors import UserError
from sweeper_rl.files import claimed_empty, require_empty
from sweeper_rl.maps.floor import find_reach
from sweeper_rl.maps.mapfile import load_map
from sweeper_rl.maps.places import Places
from sweeper_rl.maps.places_file import load_places
from sweeper_rl.maps.places_fit import fitted_zones
from sweeper_rl.maps.site import fingerprint
from sweeper_rl.signals import StopRequest
from sweeper_rl.terminal import progress, waiting

MAX_MINUTES = 1440
MAX_AREA = 1000  # m² of reachable floor; every practising robot keeps a grid of its own
FIXED = (
    "policy.observation",
    "policy.actions",
    "train.algo",
    "train.hidden",
    "train.activation",
    "train.shared_trunk",
    "train.mirrored",
)


def run(arguments: Namespace) -> int:
    if not 0 < arguments.minutes <= MAX_MINUTES:
        raise UserError(f"--minutes should be above 0 and at most {MAX_MINUTES}; correct it")
    require_empty(arguments.out, "choose another --out")
    given = load_config(arguments.config, arguments.robot, arguments.changes)
    mapped = load_map(arguments.map)
    places = load_places(arguments.places) if arguments.places else Places()
    start = given_start(arguments) or (places.dock.pose if places.dock else None)
    scene = fitted_zones(places, mapped, given.robot).walled_off(mapped)
    area = find_reach(scene, given.robot, start[:2] if start else None).area
    if area > MAX_AREA:
        raise UserError(f"the map has {area:,.0f} m^2 of floor, and practice takes up to {MAX_AREA:,}; crop it")

    defaults = keys(Config())
    stated = {key: value for key, value in keys(given).items() if value != defaults.get(key)} | arguments.changes
    if fixed := [key for key in stated if key.startswith(FIXED)]:
        raise UserError(f"{fixed[0]} is fixed by the shipped network, which practice starts from; leave it out")

    # torch takes seconds to import, so mistakes are caught first.
    from sweeper_rl.learn.practice import Practising, practice_config

    network = load_policy(BEST)
    config = changed(practice_config(given, network), stated)
    network = replace(network, robot=config.robot, settings=config.policy)
    record = Practice(map=str(Path(arguments.map).expanduser().resolve()), map_fingerprint=fingerprint(mapped))
    stop = StopRequest(interrupts=True)
    with claimed_empty(arguments.out, "choose another --out"):
        with waiting("Preparing the home. The first start also compiles the kernels, which takes about a minute."):
            practising = Practising(config, network, scene, start, record, arguments.out)
        stop.interrupts = False
        with progress("practising") as show:

            def may_go_on(share: float) -> bool:
                show(share, f"rounds kept: {record.rounds_kept} of {record.rounds}")
                return not stop

            practising.run(60 * arguments.minutes, may_go_on)
    print(json.dumps(record.model_dump()) if arguments.json else describe(record, arguments.out))
    return INTERRUPTED if stop else 0


def describe(record: Practice, folder: Path) -> str:
    if record.rounds_kept:
        result = (
            f"In the twin, the network alone now takes {record.minutes_after:.1f} minutes here, "
            f"where it took {record.minutes_before:.1f}. Rounds kept: {record.rounds_kept} of {record.rounds}."
        )
    else:
        result = "No round was surely better, so the folder drives as `guided` does. More --minutes may help."
    return f"{result}\nUse it as --policy {shlex.quote(str(folder))}, or as policy:= in a launch."
