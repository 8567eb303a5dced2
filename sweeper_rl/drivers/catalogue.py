"""What `--policy` can name."""

from sweeper_rl.config.load import load_config
from sweeper_rl.config.schema import Config, limits
from sweeper_rl.drivers.guided import GuidedDriver
from sweeper_rl.drivers.planner import PlannerDriver
from sweeper_rl.drivers.policy_file import Network, load_policy
from sweeper_rl.drivers.protocol import Driver
from sweeper_rl.drivers.simple import NetworkDriver, RandomDriver
from sweeper_rl.errors import UserError
from sweeper_rl.files import share
from sweeper_rl.task.observation import layout

BUILT_IN = "pretrained", "guided", "planner", "random"
PRETRAINED = share("config", "pretrained", "policy.safetensors")


def load_driver(name: str) -> Driver:
    match name.lower():
        case "planner":
            return PlannerDriver()
        case "random":
            return RandomDriver()
        case "pretrained":
            return NetworkDriver(load_policy(PRETRAINED))
        case "guided":
            return GuidedDriver(load_policy(PRETRAINED), trained=load_config(PRETRAINED.with_name("config.yaml")))
    return NetworkDriver(load_policy(name))


def defaults_for(network: Network | None) -> Config:
    """A network brings the robot that it was trained for, and its way of seeing and acting."""
    return Config(policy=network.settings, robot=network.robot) if network else Config()


def fitted(config: Config, network: Network | None) -> Config:
    """The config with the network's own observation, hold and arcs. Only the brake is the user's to change."""
    if not network:
        return config
    brake = config.policy.model_dump(include={"brake", "brake_margin", "corner_margin"})
    # On a slow base that can turn fast, a gentle correction would be a swerve.
    learned_turn = network.robot.max_turn * (config.robot.max_speed / network.robot.max_speed)
    lowest_allowed, _ = limits("max_turn")
    robot = config.robot.model_copy(update={"max_turn": min(config.robot.max_turn, max(learned_turn, lowest_allowed))})
    return config.model_copy(update={"policy": network.settings.model_copy(update=brake), "robot": robot})


def starting_network(config: Config) -> Network | None:
    """The policy that `train.start_from` names, if any."""
    train = config.train
    particular = train.map or config.robot != Config().robot
    name = {"auto": "pretrained" if particular else "nothing"}.get(train.start_from, train.start_from)
    if name == "nothing":
        return None
    network = load_driver(name).network
    if not network:
        raise UserError(f"training cannot start from {name}; set train.start_from to a policy file or `pretrained`")
    needed = layout(config.policy), config.policy.actions, train.activation, train.hidden
    hidden = tuple(len(bias) for _, bias in network.layers[:-1])
    if needed != (layout(network.settings), network.settings.actions, network.activation, hidden):
        if train.start_from == "auto":
            return None
        raise UserError(
            f"policy {name} has another observation or network (hidden {list(hidden)}) than this config; "
            "use the config that trained it, or set train.start_from to `nothing`"
        )
    return network
