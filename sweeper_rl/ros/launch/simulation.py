"""The nodes of the stacks `train_sim` and `run_sim`."""

import os
import random
import sys

from sweeper_rl.config.load import keys, load_config, preset_for
from sweeper_rl.config.schema import Config
from sweeper_rl.core.teams import checked_size
from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch.arguments import Arguments, typed
from sweeper_rl.ros.launch.common import autostart, checked_config, cleaning, config_files, give_places
from sweeper_rl.ros.launch.localizers import Localizer, choose_localizer, with_lifecycle_manager
from sweeper_rl.ros.launch.programs import Nodes, Parameters
from sweeper_rl.runs.folder import RunFolder, fresh_run_path

MAX_SPEED = 20
LONGEST_TIMEOUT = 10.0  # s, of the gate
SIMULATED_TEAM = "simulated"
VENDORS_KEYS = "base.hazards", "base.docking", "base.motors"  # the simulated base is plain, whatever its profile
TRAIN_ARGUMENTS = "minutes", "steps", "seed", "algo", "world", "map"  # each sets the key train.NAME


def run_sim(arguments: Arguments) -> Nodes:
    nodes = _simulated_robot(arguments, config_files(arguments))
    seed = arguments["seed"] or random.randrange(2**31)
    config = load_config(arguments["config"], arguments["robot"], {"train.seed": seed})
    _check_map(arguments["map"], config)
    nodes["pybullet_bridge"] |= {"map": arguments["map"], "seed": config.train.seed}
    if arguments["scenario"]:
        _check_scenario(arguments["scenario"], arguments["map"], config)
        nodes["pybullet_bridge"]["scenario"] = arguments["scenario"]
    nodes["policy"] |= cleaning(arguments, config)
    give_places(nodes, arguments, config)
    if (robots := checked_size(typed(arguments, "robots", int))) > 1:
        _check_team(nodes["pybullet_bridge"], config, robots)
        _compile_once(arguments["policy"], config)
        nodes["pybullet_bridge"]["robots"] = robots
        nodes["policy"]["team"] = SIMULATED_TEAM
        nodes["safety_gate"]["timeout"] = LONGEST_TIMEOUT  # the simulator waits for a team's nodes
    return nodes


def train_sim(arguments: Arguments) -> Nodes:
    changes = {f"train.{name}": arguments[name] for name in TRAIN_ARGUMENTS if arguments[name]}
    folder = RunFolder(arguments["out"] or fresh_run_path())
    resume = typed(arguments, "resume", bool)
    if resume:  # every node takes the run's own settings, with the weights as they last were
        changes = folder.resumed_changes(changes)
        files = {"config": str(folder.config), "robot": ""}
    else:
        folder.require_new()
        files = config_files(arguments) | {"config": arguments["config"] or preset_for(arguments["algo"])}
    nodes = _simulated_robot(arguments, files)
    config = load_config(files["config"], files["robot"], changes)
    _check_map(config.train.map, config)

    values = keys(config)
    changed = {name: values[name] for name in [*changes, "train.minutes"]}
    for name, sections in {"reward_monitor": ("reward.",), "policy": ("train.", "stopping.")}.items():
        nodes[name] |= {key: value for key, value in changed.items() if key.startswith(sections)}
        nodes[name]["check_pose"] = False  # a new policy rams walls until it is lost, and training must go on
    for key in VENDORS_KEYS:  # a run records the user's own settings
        nodes["policy"].pop(key, None)
    nodes["policy"] |= {"train.out": str(folder.path), "train.resume": resume}
    nodes["policy"]["autostart"] = autostart(arguments, "training")

    lockstep = config.train.world == "ros"
    nodes["pybullet_bridge"] |= {"map": config.train.map, "seed": config.train.seed, "lockstep": lockstep}
    if lockstep:  # the world stands still between commands, and a stray one would be a step
        nodes["safety_gate"]["timeout"] = 0.0
    return nodes


def _simulated_robot(arguments: Arguments, files: Parameters) -> Nodes:
    speed = typed(arguments, "speed", float)
    if not 0 < speed <= MAX_SPEED:
        raise UserError(f"speed should be above 0 and at most {MAX_SPEED}, but is {speed}; correct it")
    gui = typed(arguments, "gui", bool)
    if gui and sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise UserError("gui:=true needs a display, and DISPLAY is not set; leave it out")
    config = checked_config(files)
    sensing = files | {key: "plain" for key in VENDORS_KEYS if keys(config)[key] != "plain"}
    return {
        "pybullet_bridge": files | {"gui": gui, "speed": speed},
        **_localizer_nodes(arguments, files),
        "reward_monitor": dict(sensing),
        "safety_gate": sensing | {"armed": True, "timeout": _gate_timeout(config, speed)},
        "policy": sensing | {"simulated": True},
    }


def _localizer_nodes(arguments: Arguments, files: Parameters) -> Nodes:
    nav2 = with_lifecycle_manager({"amcl": {"use_sim_time": True}})
    match choose_localizer(arguments, nav2):
        case Localizer.AMCL:
            return nav2
        case Localizer.BUILTIN:
            return {"localizer": dict(files)}
        case Localizer.EXTERNAL:
            return {}


def _gate_timeout(config: Config, speed: float) -> float:
    if speed > 1:  # the simulator waits for the nodes, and the wall clock says nothing of what the robot has missed
        return LONGEST_TIMEOUT
    return min(config.safety.timeout / speed, LONGEST_TIMEOUT)


def _check_scenario(path: str, map_path: str, config: Config) -> None:
    """Against the bridge's first episode."""
    from sweeper_rl.env.episodes import evaluation_episode, home_site
    from sweeper_rl.maps.mapfile import load_map
    from sweeper_rl.worlds.scenario_file import load_scenario
    from sweeper_rl.worlds.scenario_fit import fitted_episode

    scenario = load_scenario(path)
    mapped = home_site(config, load_map(map_path, quiet=True)) if map_path else None
    site, episode = evaluation_episode(config, config.train.seed, 0, site=mapped)
    fitted_episode(episode, scenario, site, config.robot, start_is_given=False)


def _check_team(bridge: Parameters, config: Config, robots: int) -> None:
    """Likewise. With places or a scenario, the start is known only to the bridge, which checks it too."""
    from sweeper_rl.env.episodes import evaluation_episode, home_site
    from sweeper_rl.env.team_starts import fitted_team
    from sweeper_rl.maps.mapfile import load_map

    if not {"places", "scenario"} & bridge.keys():
        mapped = home_site(config, load_map(bridge["map"], quiet=True)) if bridge["map"] else None
        site, episode = evaluation_episode(config, config.train.seed, 0, site=mapped)
        fitted_team(episode, site, config.robot, robots, None)


def _compile_once(policy: str, config: Config) -> None:
    """Otherwise each of a team's nodes would compile the same kernels, all at the same time."""
    from sweeper_rl.drivers.catalogue import fitted_to, load_driver
    from sweeper_rl.mission.warm_up import warm_up_driver

    print("Loading the kernels; the first start compiles them, which takes about a minute.", file=sys.stderr)
    for driver in map(load_driver, (policy, "planner")):
        warm_up_driver(fitted_to(config, driver), driver)


def _check_map(path: str, config: Config) -> None:
    if path:
        from sweeper_rl.maps.floor import survey
        from sweeper_rl.maps.mapfile import load_map

        survey(load_map(path), config.robot)
