"""The nodes of `deploy` with `map:=live`, and where the maps that they build are kept."""

import logging
import subprocess
import sys
import time
from pathlib import Path

from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.files import require_empty, ros_home
from sweeper_rl.ros.launch.arguments import Arguments
from sweeper_rl.ros.launch.localizers import with_lifecycle_manager
from sweeper_rl.ros.launch.namespace import read_namespace
from sweeper_rl.ros.launch.programs import OTHERS, Nodes, Parameters, installed, is_a_lifecycle_node

LAST = "last"
NEED_A_MAP = {
    "places": "places are drawn on a saved map",
    "rooms": "rooms are found only when the job ends",
    "start": "the mapper decides where the robot is",
    "team": "a team needs a saved map to share",
    "coverage": "a job on a live map cannot be carried on after a restart",
}


def check_arguments(arguments: Arguments) -> None:
    for name, reason in NEED_A_MAP.items():
        if arguments[name]:
            raise UserError(f"map:=live takes no {name}:=, as {reason}; leave it out")


def mapper_nodes(arguments: Arguments, files: Parameters, config: Config) -> Nodes:
    """`auto` picks slam_toolbox where it is installed."""
    slam: Nodes = {"slam_toolbox": {"use_sim_time": False, "max_laser_range": config.robot.lidar_range}}
    if is_a_lifecycle_node("slam_toolbox"):
        slam = with_lifecycle_manager(slam)
    missing = [OTHERS[name].package for name in slam if not installed(name)]
    match arguments["localizer"].lower():
        case "slam_toolbox" if missing:
            raise UserError(f"localizer:=slam_toolbox needs {' and '.join(missing)}; install that, or leave it out")
        case "auto" | "slam_toolbox" if not missing:
            return slam
        case "auto" | "builtin" as word:
            if word == "auto" and installed("slam_toolbox"):
                logging.warning("slam_toolbox needs %s to start, so our own mapper is used", " and ".join(missing))
            return {"mapper": files | {"use_sim_time": False}}
        case "external":
            return {}
    given = arguments["localizer"]
    raise UserError(f"with map:=live, localizer should be auto, slam_toolbox, builtin or external, but is {given!r}")


def compile_apart(arguments: Arguments) -> None:
    """In a process that then ends. Nodes that compile their own kernels hold on to 500 MB more, all through the job."""
    print("Loading the kernels; the first start compiles them, which takes about a minute.", file=sys.stderr)
    words = arguments["policy"], arguments["config"], arguments["robot"]
    subprocess.run([sys.executable, "-m", "sweeper_rl.mission.warm_up", *words], check=False)


def new_map_folder(arguments: Arguments) -> Path:
    """One that holds nothing, so no map of the owner's can be overwritten."""
    folder = Path(arguments["map_out"] or _built_maps(arguments) / time.strftime("%Y%m%d-%H%M%S"))
    folder = folder.expanduser().absolute()
    require_empty(folder, "a built map never replaces another, so choose a new map_out:=")
    return folder


def with_last_map(arguments: Arguments) -> Arguments:
    """`map:=last` is the last whole map that this robot built, with its places unless others are given."""
    from sweeper_rl.maps.built_home import MAP_FILE, PARTIAL_NOTE, PLACES_FILE

    if arguments["map"].lower() != LAST or Path(arguments["map"]).is_file():
        return arguments
    if not (maps := sorted(_built_maps(arguments).glob(f"[0-9]*/{MAP_FILE}"))):
        raise UserError(f"no map has been built in {_built_maps(arguments)}; do a first job with map:=live")
    whole = [path for path in maps if not path.with_name(PARTIAL_NOTE).exists()]
    chosen = (whole or maps)[-1]
    print(f"The map is {chosen}{'' if whole else ', which shows only part of the home'}", file=sys.stderr)
    places = chosen.with_name(PLACES_FILE)
    return arguments | {"map": str(chosen), "places": arguments["places"] or (str(places) if places.exists() else "")}


def _built_maps(arguments: Arguments) -> Path:
    return ros_home() / "sweeper_rl" / "maps" / read_namespace(arguments["namespace"]).strip("/")
