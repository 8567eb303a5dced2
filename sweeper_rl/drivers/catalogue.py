"""What `--policy` can name."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sweeper_rl.config.load import changed, load_config
from sweeper_rl.config.schema import Config, Policy, Robot, limits
from sweeper_rl.drivers.guided import GuidedDriver
from sweeper_rl.drivers.outside import OutsideDriver, file_meant_by, is_outside
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.policy_file import MadeFor, Network, load_policy
from sweeper_rl.drivers.practised import PractisedDriver
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.drivers.simple import NetworkDriver, RandomDriver
from sweeper_rl.errors import UserError
from sweeper_rl.files import share
from sweeper_rl.maps.scene import Scene

BUILT_IN = "pretrained", "guided", "team", "explorer", "planner", "random"
BEST = share("config", "pretrained", "fine.safetensors")
PRETRAINED = share("config", "pretrained", "policy.safetensors")  # for the observation `map` and the -v0 environments
FINE_TUNED = {name: share("config", "pretrained", f"{name}.safetensors") for name in ("team", "explorer")}
GUIDED_BY = "guided:"


def for_no_map(name: str) -> str:
    """The policy that a name means on a job with no map. The shipped network is then the one that sees frontiers."""
    return {"pretrained": "explorer", "guided": f"{GUIDED_BY}explorer"}.get(name.lower(), name)


def load_driver(name: str) -> Driver:
    match name.lower():
        case "planner":
            return PlannerDriver()
        case "random":
            return RandomDriver()
        case "pretrained":
            return NetworkDriver(load_policy(BEST))
        case "team" | "explorer" if not Path(name).is_file():  # in release 1.0.0 it could only be a file of the user's
            return NetworkDriver(load_policy(FINE_TUNED[name.lower()]))
        case "guided":
            return GuidedDriver(load_policy(BEST))
    if name.lower().startswith(GUIDED_BY):
        file = name[len(GUIDED_BY) :]
        network = load_policy(FINE_TUNED.get(file.lower(), file))
        if not network.can_guide:
            raise UserError(
                f"{name} cannot be searched with; give a policy that this release's PPO trained, "
                "with a menu and a shared trunk"
            )
        return GuidedDriver(network)
    if is_outside(name):
        return OutsideDriver(name)
    path = Path(name).expanduser()
    if name and path.is_dir():
        if (path / "checkpoint.safetensors").exists():
            raise UserError(f"{name} is a run folder; give its policy, {path / 'policy.safetensors'}")
        return PractisedDriver(path)
    if not path.exists() and (meant := file_meant_by(name)):
        raise UserError(f"no policy file {name}; did you mean {meant}?")
    return NetworkDriver(load_policy(name))


def require_fit(driver: Driver, scene: Scene | None, robot: Robot) -> None:
    """Refuse a practice folder for another map or robot, before anything starts. None is for generated scenes."""
    if isinstance(driver, PractisedDriver):
        driver.require_fit(scene, robot)


def driver_config(
    driver: Driver, config: str | None, robot: str | None, changes: Mapping[str, Any], base: Config | None = None
) -> Config:
    """The driver's own settings, or `base`; then the user's."""
    asked = load_config(config, robot, changes, base or driver_defaults(driver))
    if isinstance(driver, OutsideDriver):
        driver.require_observation(asked)
    for name in ("observation", "hold"):
        if driver.network and getattr(asked.policy, name) != (own := getattr(driver.network.settings, name)):
            logging.warning(f"policy.{name} stays {own}, as the network was trained with that")
    return changed(fitted_to(asked, driver), {"policy.sampled": asked.policy.sampled})


def driver_defaults(driver: Driver) -> Config:
    if isinstance(driver, OutsideDriver) and not driver.made_for:
        return Config(policy=driver.settings or Policy())
    return defaults_for(driver.made_for if isinstance(driver, OutsideDriver) else driver.network)


def fitted_to(config: Config, driver: Driver) -> Config:
    """As `fitted`, for any driver. An outside policy is refused if the config asks for another observation."""
    if not isinstance(driver, OutsideDriver):
        return fitted(config, driver.network)
    own = driver.settings
    is_left_open = config.policy.observation == Policy().observation
    if own and is_left_open and own.observation != config.policy.observation:
        chosen = config.policy.model_dump(exclude_defaults=True)
        config = config.model_copy(update={"policy": own.model_copy(update=chosen)})
    driver.require_observation(config)
    return fitted(config, driver.made_for)


def defaults_for(network: Network | MadeFor | None) -> Config:
    """A network brings the robot that it was trained for, and its way of seeing and acting."""
    return Config(policy=network.settings, robot=network.robot) if network else Config()


def fitted(config: Config, network: Network | MadeFor | None) -> Config:
    """The config with the network's own observation, hold and arcs. The user may change the brake and `sampled`."""
    if not network:
        return config
    users = config.policy.model_dump(include={"brake", "brake_margin", "corner_margin"})
    users["sampled"] = config.policy.sampled or network.settings.sampled
    config = config.model_copy(update={"policy": network.settings.model_copy(update=users)})
    if network.trained_with.any_base:
        return config
    # On a slow base that can turn fast, a gentle correction would be a swerve.
    learned_turn = network.robot.max_turn * (config.robot.max_speed / network.robot.max_speed)
    lowest_allowed, _ = limits("max_turn")
    robot = config.robot.model_copy(update={"max_turn": min(config.robot.max_turn, max(learned_turn, lowest_allowed))})
    return config.model_copy(update={"robot": robot})
