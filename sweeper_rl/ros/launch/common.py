"""The parameters and checks that simulated and real stacks share."""

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config
from sweeper_rl.ros.launch.arguments import Arguments, typed
from sweeper_rl.ros.launch.programs import Parameters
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


def cleaning(arguments: Arguments, config: Config) -> Parameters:
    """The policy node's parameters for a cleaning job. A policy that cannot be loaded or does not fit is refused."""
    from sweeper_rl.drivers.catalogue import load_driver, require_fit
    from sweeper_rl.maps.mapfile import load_map

    scene = load_map(arguments["map"], quiet=True) if arguments["map"] else None
    require_fit(load_driver(arguments["policy"]), scene, config.robot)
    return {"policy.path": arguments["policy"], "autostart": autostart(arguments, "cleaning")}
