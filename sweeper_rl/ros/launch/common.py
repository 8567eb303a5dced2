"""The parameters and checks that simulated and real stacks share."""

from pathlib import Path

from sweeper_rl.config.load import load_config
from sweeper_rl.config.parameters import ROOMS
from sweeper_rl.config.schema import Config
from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch.arguments import Arguments, typed
from sweeper_rl.ros.launch.programs import Nodes, Parameters
from sweeper_rl.task.user_terms import Terms


def config_files(arguments: Arguments) -> Parameters:
    """From which each node loads the config for itself."""
    return {"config": arguments["config"], "robot": arguments["robot"]}


def checked_config(files: Parameters) -> Config:
    config = load_config(files["config"], files["robot"])
    Terms(config)  # refuses a faulty file of reward terms
    return config


def autostart(arguments: Arguments, work: str) -> str:
    """The policy node's parameter: the work to begin at once, or empty."""
    return work if typed(arguments, "autostart", bool) else ""


def give_places(nodes: Nodes, arguments: Arguments, config: Config, start: Pose | None = None) -> None:
    """To the nodes that read them. Places that do not suit the map, the robot or the chosen rooms are refused."""
    if not (arguments["places"] or arguments["rooms"]):
        return
    if not (arguments["places"] and arguments["map"]):
        raise UserError("places and rooms are those of one home; give its map:= and places:=")
    from sweeper_rl.env.episodes import home_site
    from sweeper_rl.maps.mapfile import load_map
    from sweeper_rl.maps.places_file import load_places
    from sweeper_rl.maps.places_fit import fitted_zones, require_out_of_zones, require_reachable

    path, scene = Path(arguments["places"]).expanduser().absolute(), load_map(arguments["map"], quiet=True)
    places = load_places(path)
    rooms = places.rooms_in(arguments["rooms"])
    zones = fitted_zones(places, scene, config.robot)
    if start:
        require_out_of_zones(zones, start, config.robot)
    if rooms:
        start = start or (places.dock.pose if places.dock else None)
        require_reachable(places, rooms, home_site(config, scene, start, zones=zones), config.robot)
        nodes["policy"][ROOMS] = list(rooms)
    for name in nodes.keys() & {"pybullet_bridge", "reward_monitor", "safety_gate", "policy"}:
        nodes[name]["places"] = str(path)


def cleaning(arguments: Arguments, config: Config) -> Parameters:
    """The policy node's parameters for a cleaning job. A policy that cannot be loaded or does not fit is refused."""
    from sweeper_rl.drivers.catalogue import fitted_to, load_driver, require_fit
    from sweeper_rl.maps.mapfile import load_map

    scene = load_map(arguments["map"], quiet=True) if arguments["map"] else None
    driver = load_driver(arguments["policy"])
    require_fit(driver, scene, config.robot)
    fitted_to(config, driver)
    return {"policy.path": arguments["policy"], "autostart": autostart(arguments, "cleaning")}
