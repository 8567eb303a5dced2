"""What can be typed: one function for each command. It imports nothing heavy, so that --help answers at once."""

import argparse
import re
from pathlib import Path
from typing import NoReturn, TypeAlias

from sweeper_rl import __version__
from sweeper_rl.core.teams import MAX_ROBOTS
from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch.stacks import POLICIES, STACKS

CTL_ACTIONS = {
    "status": "show the job's state and its reason, the coverage, the gate, and any training",
    "arm": "let the safety gate pass commands to the base",
    "disarm": "have the safety gate hold the robot still",
    "start": "begin a cleaning job, or carry on a paused one",
    "pause": "stand still until `start` carries the job on",
    "stop": "end the job",
    "dock": "end the job, and return to the dock",
    "estop": "emergency stop: the robot stands until `release` and `arm`",
    "release": "lift an emergency stop; the gate stays disarmed",
    "set": "change a key, and print the value that its node then holds",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


Commands: TypeAlias = "argparse._SubParsersAction[Parser]"


def build_parser() -> Parser:
    parser = Parser(prog="sweeper", description="Teach a robot to sweep floors.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _demo(commands)
    _train(commands)
    _eval(commands)
    _practice(commands)
    _record(commands)
    _export(commands)
    _up(commands)
    _ctl(commands)
    _history(commands)
    _map(commands)
    _rooms(commands)
    _identify(commands)
    _check(commands)
    _report(commands)
    _doctor(commands)
    _video(commands)
    _sweep(commands)
    _bench(commands)
    _config(commands)
    return parser


def _command(commands: Commands, name: str, summary: str) -> Parser:
    """The module of the same name, beside this one, runs it."""
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(configured=False)
    return parser


def _configured_command(commands: Commands, name: str, summary: str) -> Parser:
    """A command that takes a config, a robot and any key."""
    parser = _command(commands, name, summary)
    parser.set_defaults(configured=True)
    parser.epilog = "Any key is a flag, such as --reward.collision -0.5. `sweeper config` lists them."
    parser.add_argument("--config", metavar="FILE|PRESET", help="settings over the defaults")
    parser.add_argument("--robot", metavar="FILE|PROFILE", help="the base; `reference` by default")
    return parser


def _add_start(parser: Parser) -> None:
    parser.add_argument("--start", nargs=3, type=float, metavar=("X", "Y", "YAW"), help="in the map's frame")


def _add_scenario(parser: Parser) -> None:
    parser.add_argument("--scenario", metavar="FILE", help="how the simulated home differs from the map")


def _add_places(parser: Parser) -> None:
    places = "the home's rooms, keep-out zones and dock; with no --start, the job starts on the dock"
    parser.add_argument("--places", metavar="FILE", help=places)
    parser.add_argument("--rooms", nargs="+", default=[], metavar="NAME", help="clean only these, in this order")


def _add_robots(parser: Parser) -> None:
    robots = f"a team of up to {MAX_ROBOTS}, which starts close together"
    parser.add_argument("--robots", type=int, default=1, metavar="N", help=robots)


def _add_once(parser: Parser) -> None:
    once = "score a trained policy only as configured; by default, it is scored both alone and with recovery"
    parser.add_argument("--once", action="store_true", help=once)


def _add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def _demo(commands: Commands) -> None:
    parser = _command(commands, "demo", "have a simulated robot clean a generated home, and show it on a live page")
    parser.add_argument("arguments", nargs="*", metavar="NAME:=VALUE", help="those of run_sim, such as web:=8081")
    parser.add_argument("--seed", type=int, default=15, metavar="S", help="of the home")


def _train(commands: Commands) -> None:
    parser = _configured_command(
        commands, "train", "train a policy without ROS, evaluate it in PyBullet and write a report"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run folder")
    parser.add_argument("--minutes", metavar="M", help="5 by default, none with --steps; 0 is no limit")
    parser.add_argument("--steps", metavar="N", help="steps of 0.1 s, over all robots")
    parser.add_argument("--seed", metavar="S")
    parser.add_argument("--algo", metavar="ppo|grpo|bc|iql")
    parser.add_argument("--data", nargs="+", metavar="DIR", help="Minari data sets, for bc and iql to learn from alone")
    parser.add_argument("--world", metavar="twin|bullet")
    parser.add_argument(
        "--map", metavar="YAML|DIR", help="fine-tune the shipped policy on this ROS map, or on all in a folder"
    )
    parser.add_argument("--device", metavar="cpu|cuda")
    parser.add_argument("--note", metavar="TEXT", help="your own words on the run, for reports")
    parser.add_argument("--resume", action="store_true", help="carry on from the checkpoint; budgets are totals")


def _eval(commands: Commands) -> None:
    parser = _configured_command(commands, "eval", "measure a policy on scenes that training never draws")
    parser.add_argument("--policy", required=True, metavar="POLICY", help=POLICIES)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the eval folder")
    parser.add_argument("--world", choices=("bullet", "twin"), default="bullet")
    suites = (
        "rooms by default, homes with a map, households with places; lived_in draws a scenario for each job, "
        "and implies --pose coarse"
    )
    parser.add_argument("--suite", choices=("rooms", "homes", "households", "mowing", "lived_in"), help=suites)
    parser.add_argument(
        "--map", metavar="YAML|DIR", help="a ROS map or a folder of them; without one, scenes are generated"
    )
    _add_scenario(parser)
    _add_places(parser)
    _add_start(parser)
    parser.add_argument(
        "--episodes", type=int, metavar="N", help="20 by default, 3 on each map, 1 with a start or a dock"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    poses = "amcl: from our particle filter; coarse: from a localiser as poor as Nav2's; lost: coarse, with no start"
    parser.add_argument("--pose", choices=("true", "amcl", "coarse", "lost"), help=poses)
    parser.add_argument("--true-robot", metavar="FILE|PROFILE", help="simulate this base, though told it is --robot")
    unmapped = "the robot is not given the map, and builds one; --pose amcl is then its own mapper's estimate"
    parser.add_argument("--unmapped", action="store_true", help=unmapped)
    _add_robots(parser)
    _add_once(parser)
    _add_json(parser)


def _practice(commands: Commands) -> None:
    parser = _configured_command(commands, "practice", "get better at one home, in the twin")
    parser.add_argument("--map", required=True, metavar="YAML", help="the home's ROS map")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to give as a policy")
    _add_start(parser)
    parser.add_argument("--places", metavar="FILE", help="the home's keep-out zones, and the dock to start from")
    parser.add_argument("--minutes", type=float, default=5.0, metavar="M", help="5 by default")
    _add_json(parser)


def _record(commands: Commands) -> None:
    parser = _configured_command(commands, "record", "write a Minari data set, from simulation or from a robot's bags")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the data set's folder")
    parser.add_argument("--policy", metavar="POLICY", help=f"to drive in simulation, with no recovery: {POLICIES}")
    parser.add_argument("--episodes", type=int, metavar="N", help="20 by default")
    parser.add_argument(
        "--explore", type=float, metavar="SHARE", help="of the decisions to make at random; 0 by default"
    )
    parser.add_argument("--world", choices=("twin", "bullet"), help="the twin by default")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument("--bag", type=Path, nargs="+", metavar="BAG", help="logs of commands, odometry and scans")
    maps = "the bag's ROS map; in simulation, a map or a folder of them instead of generated rooms"
    parser.add_argument("--map", metavar="YAML|DIR", help=maps)
    _add_start(parser)
    _add_json(parser)


def _export(commands: Commands) -> None:
    summary = "write a network as ONNX: one input of [robot, feature] observations, one output of [robot, 2] actions"
    parser = _command(commands, "export", summary)
    parser.add_argument("policy", metavar="POLICY", help="pretrained, a policy FILE or a practice folder")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.onnx")


def _up(commands: Commands) -> None:
    parser = _command(commands, "up", "start the nodes of a launch file, without `ros2 launch`")
    parser.add_argument("stack", choices=STACKS)
    parser.add_argument("arguments", nargs="*", metavar="name:=value", help="the launch file's arguments")
    parser.add_argument("--plan", action="store_true", help="print the nodes' command lines as JSON, and start nothing")


def _ctl(commands: Commands) -> None:
    parser = _command(commands, "ctl", "arm, start, stop or tune a running stack, without `ros2`")
    parser.add_argument("--namespace", default="", help="of the robot's topics")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    parsers = {}
    for name, summary in CTL_ACTIONS.items():
        parsers[name] = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        # Without a default of its own, it leaves alone a --namespace that came before the action.
        parsers[name].add_argument("--namespace", default=argparse.SUPPRESS, help="of the robot's topics")
    _add_json(parsers["status"])
    rooms = "clean only these, in this order, from now on; with no names, the whole home"
    parsers["start"].add_argument("--rooms", nargs="*", metavar="NAME", help=rooms)
    parsers["set"].add_argument("key", metavar="KEY", help="such as reward.collision or policy.path")
    parsers["set"].add_argument("value", metavar="VALUE", help="such as -0.5, 3e-4, true or planner")
    parsers["set"]._negative_number_matcher = re.compile(r"-\.?\d")  # or argparse takes -3e-4 for a flag


def _map(commands: Commands) -> None:
    parser = _configured_command(commands, "map", "show what counts as floor on a ROS map")
    parser.add_argument("map", metavar="YAML")
    _add_start(parser)
    parser.add_argument("--out", type=Path, metavar="PNG", help="a picture of the reachable floor")
    _add_json(parser)


def _rooms(commands: Commands) -> None:
    parser = _configured_command(commands, "rooms", "split a ROS map into rooms, and write a places file to edit")
    parser.add_argument("map", metavar="YAML")
    out = "a picture goes beside it; a file that is there keeps its names, zones and dock"
    parser.add_argument("--out", type=Path, required=True, metavar="PLACES", help=out)
    _add_json(parser)


def _history(commands: Commands) -> None:
    _add_json(_command(commands, "history", "list the past jobs on this robot"))


def _identify(commands: Commands) -> None:
    parser = _configured_command(commands, "identify", "fit a base to its drive logs, and write its robot file")
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="a rosbag2, a ROS 1 bag or a CSV")
    parser.add_argument("--out", type=Path, required=True, metavar="ROBOT_YAML", help="a picture goes beside it")
    parser.add_argument("--pose-topic", default="", metavar="TOPIC", help="of an independent pose in a bag")
    _add_json(parser)


def _check(commands: Commands) -> None:
    parser = _configured_command(
        commands, "check", "read a live robot's topics, without moving it, and say what to mend"
    )
    parser.add_argument("--namespace", default="", help="of the robot's topics")
    parser.add_argument("--seconds", type=float, default=4.0, metavar="S", help="to listen for")
    _add_json(parser)


def _report(commands: Commands) -> None:
    parser = _command(commands, "report", "write one self-contained page on runs, or compare eval folders")
    folders = "run folders; or eval folders, each of which is compared with the first, episode by episode"
    parser.add_argument("runs", nargs="+", type=Path, metavar="DIR", help=folders)
    parser.add_argument("--out", type=Path, metavar="HTML", help="report.html in the run, or here for several")
    _add_json(parser)


def _doctor(commands: Commands) -> None:
    parser = _configured_command(
        commands, "doctor", "say what is wrong with a run's rewards, or which cheats some weights would pay"
    )
    parser.add_argument("run", nargs="?", type=Path, metavar="DIR")
    parser.add_argument("--cheats", action="store_true", help="play scripted cheats; it needs no training")
    _add_json(parser)


def _video(commands: Commands) -> None:
    parser = _configured_command(commands, "video", "film an episode, with every reward term's live value")
    parser.add_argument("run", nargs="?", type=Path, metavar="DIR", help="a run: its newest policy and its weights")
    parser.add_argument("--out", type=Path, required=True, metavar="MP4|GIF")
    parser.add_argument("--policy", metavar="POLICY", help=f"instead of a run's: {POLICIES}")
    parser.add_argument("--view", choices=("above", "camera"), default="above", help="camera: PyBullet's, following")
    parser.add_argument("--world", choices=("bullet", "twin"), default="bullet")
    parser.add_argument("--map", metavar="YAML", help="a ROS map; without one, a generated room")
    _add_scenario(parser)
    _add_places(parser)
    _add_start(parser)
    parser.add_argument("--episode", type=int, default=0, metavar="N", help="as numbered by eval and the report")
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument("--speed", type=float, metavar="X", help="times real time; 12, or more for a long job")
    _add_robots(parser)
    _add_once(parser)


def _sweep(commands: Commands) -> None:
    parser = _configured_command(
        commands, "sweep", "train configs x seeds, or search for the weights with the best score"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the same command resumes in it")
    parser.add_argument("--configs", nargs="+", default=[], metavar="FILE|PRESET", help="to compare")
    parser.add_argument("--seeds", type=int, default=5, metavar="N", help="for each config; 5 by default")
    parser.add_argument("--minutes", metavar="M", help="for each trial")
    parser.add_argument("--steps", metavar="N", help="for each trial")
    parser.add_argument("--search", nargs="+", default=[], metavar="reward.NAME=LOW:HIGH", help="weights to vary")
    parser.add_argument("--candidates", type=int, default=20, metavar="N", help="sets of weights to try; 20 by default")
    early = "in a search, give up a trial that is behind the median of the earlier ones, at 30 %% of its budget"
    parser.add_argument("--stop-early", action="store_true", help=early)
    parser.add_argument("--jobs", type=int, metavar="N", help="trials at once; one for each core by default")
    parser.add_argument("--address", metavar="HOST:PORT|auto", help="of a Ray cluster to run on")
    _add_json(parser)


def _bench(commands: Commands) -> None:
    parser = _command(commands, "bench", "measure speed against Stable-Baselines3 and PyBullet")
    parser.add_argument("what", choices=("speed",))
    parser.add_argument("--seconds", type=float, default=15.0, metavar="S", help="for each measurement")
    parser.add_argument("--race", action="store_true", help="also time us to the score of ten minutes of the baseline")
    _add_json(parser)


def _config(commands: Commands) -> None:
    _configured_command(commands, "config", "print every setting, resolved, as a file to edit")
