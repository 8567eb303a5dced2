"""The command line: its arguments, and one line for every user's mistake."""

import argparse
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from threadpoolctl import threadpool_limits

from sweeper_rl import __version__
from sweeper_rl.errors import UserError, explained
from sweeper_rl.ros.launch.stacks import STACKS

INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


def _parser() -> _Parser:
    parser = _Parser(prog="sweeper", description="Teach a robot to sweep floors.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, configured: bool = True) -> argparse.ArgumentParser:
        epilog = "Any key is a flag, such as --reward.collision -0.5. `sweeper config` lists them." * configured
        sub = commands.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
        sub.set_defaults(configured=configured)
        if configured:
            sub.add_argument("--config", metavar="FILE|PRESET", help="settings over the defaults")
            sub.add_argument("--robot", metavar="FILE|PROFILE", help="the base; `reference` by default")
        return sub

    start = {"nargs": 3, "type": float, "metavar": ("X", "Y", "YAW"), "help": "in the map's frame"}
    as_json = {"action": "store_true", "help": "print one JSON object and nothing else"}

    train = command("train", "train a policy without ROS, evaluate it in PyBullet and write a report")
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="the run folder")
    train.add_argument("--minutes", metavar="M", help="5 by default, none with --steps; 0 is no limit")
    train.add_argument("--steps", metavar="N", help="steps of 0.1 s, over all robots")
    train.add_argument("--seed", metavar="S")
    train.add_argument("--algo", metavar="ppo|grpo")
    train.add_argument("--world", metavar="twin|bullet")
    train.add_argument("--map", metavar="YAML", help="fine-tune the shipped policy on this ROS map")
    train.add_argument("--device", metavar="cpu|cuda")
    train.add_argument("--note", metavar="TEXT", help="your own words on the run, for reports")
    train.add_argument("--resume", action="store_true", help="carry on from the checkpoint; budgets are totals")

    evaluate = command("eval", "measure a policy on scenes that training never draws")
    evaluate.add_argument("--policy", required=True, metavar="FILE|pretrained|guided|planner|random")
    evaluate.add_argument("--out", type=Path, required=True, metavar="DIR", help="the eval folder")
    evaluate.add_argument("--world", choices=("bullet", "twin"), default="bullet")
    evaluate.add_argument("--suite", choices=("rooms", "homes", "mowing"), help="rooms by default, homes with a map")
    evaluate.add_argument("--map", metavar="YAML", help="a ROS map; without one, scenes are generated")
    evaluate.add_argument("--start", **start)  # type: ignore[arg-type]
    evaluate.add_argument("--episodes", type=int, metavar="N", help="20 by default, 3 with a map, 1 with a start")
    evaluate.add_argument("--seed", type=int, default=0, metavar="S")
    poses = "amcl: from our particle filter; coarse: from a localiser as poor as Nav2's; both then scan-matched"
    evaluate.add_argument("--pose", choices=("true", "amcl", "coarse"), default="true", help=poses)
    evaluate.add_argument("--true-robot", metavar="FILE|PROFILE", help="simulate this base, though told it is --robot")
    evaluate.add_argument("--json", **as_json)  # type: ignore[arg-type]

    up = command("up", "start the nodes of a launch file, without `ros2 launch`", configured=False)
    up.add_argument("stack", choices=STACKS)
    up.add_argument("arguments", nargs="*", metavar="name:=value", help="the launch file's arguments")
    up.add_argument("--plan", action="store_true", help="print the nodes' command lines as JSON, and start nothing")

    floor = command("map", "show what counts as floor on a ROS map")
    floor.add_argument("map", metavar="YAML")
    floor.add_argument("--start", **start)  # type: ignore[arg-type]
    floor.add_argument("--out", type=Path, metavar="PNG", help="a picture of the reachable floor")
    floor.add_argument("--json", **as_json)  # type: ignore[arg-type]

    identify = command("identify", "fit a base to its drive logs, and write its robot file")
    identify.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="a rosbag2, a ROS 1 bag or a CSV")
    identify.add_argument("--out", type=Path, required=True, metavar="ROBOT_YAML", help="a picture goes beside it")
    identify.add_argument("--pose-topic", default="", metavar="TOPIC", help="of an independent pose in a bag")
    identify.add_argument("--json", **as_json)  # type: ignore[arg-type]

    check = command("check", "read a live robot's topics, without moving it, and say what to mend")
    check.add_argument("--namespace", default="", help="of the robot's topics")
    check.add_argument("--seconds", type=float, default=4.0, metavar="S", help="to listen for")
    check.add_argument("--json", **as_json)  # type: ignore[arg-type]

    report = command("report", "write one self-contained page on one or several runs", configured=False)
    report.add_argument("runs", nargs="+", type=Path, metavar="DIR")
    report.add_argument("--out", type=Path, metavar="HTML", help="report.html in the run, or here for several")

    doctor = command("doctor", "say what is wrong with a run's rewards, or which cheats some weights would pay")
    doctor.add_argument("run", nargs="?", type=Path, metavar="DIR")
    doctor.add_argument("--cheats", action="store_true", help="play scripted cheats; it needs no training")
    doctor.add_argument("--json", **as_json)  # type: ignore[arg-type]

    video = command("video", "film an episode, with every reward term's live value")
    video.add_argument("run", nargs="?", type=Path, metavar="DIR", help="a run: its newest policy and its weights")
    video.add_argument("--out", type=Path, required=True, metavar="MP4|GIF")
    video.add_argument("--policy", metavar="FILE|pretrained|guided|planner|random", help="instead of a run's")
    video.add_argument("--view", choices=("above", "camera"), default="above", help="camera: PyBullet's, following")
    video.add_argument("--world", choices=("bullet", "twin"), default="bullet")
    video.add_argument("--map", metavar="YAML", help="a ROS map; without one, a generated room")
    video.add_argument("--start", **start)  # type: ignore[arg-type]
    video.add_argument("--episode", type=int, default=0, metavar="N", help="as numbered by eval and the report")
    video.add_argument("--seed", type=int, default=0, metavar="S")
    video.add_argument("--speed", type=float, metavar="X", help="times real time; 12, or more for a long job")

    sweep = command("sweep", "train configs x seeds, or search for the weights with the best score")
    sweep.add_argument("--out", type=Path, required=True, metavar="DIR", help="the same command resumes in it")
    sweep.add_argument("--configs", nargs="+", default=[], metavar="FILE|PRESET", help="to compare")
    sweep.add_argument("--seeds", type=int, default=5, metavar="N", help="for each config; 5 by default")
    sweep.add_argument("--minutes", metavar="M", help="for each trial")
    sweep.add_argument("--steps", metavar="N", help="for each trial")
    sweep.add_argument("--search", nargs="+", default=[], metavar="reward.NAME=LOW:HIGH", help="weights to vary")
    sweep.add_argument("--candidates", type=int, default=20, metavar="N", help="sets of weights to try; 20 by default")
    sweep.add_argument("--jobs", type=int, metavar="N", help="trials at once; one for each core by default")
    sweep.add_argument("--address", metavar="HOST:PORT|auto", help="of a Ray cluster to run on")
    sweep.add_argument("--json", **as_json)  # type: ignore[arg-type]

    bench = command("bench", "measure speed against Stable-Baselines3 and PyBullet", configured=False)
    bench.add_argument("what", choices=("speed",))
    bench.add_argument("--seconds", type=float, default=15.0, metavar="S", help="for each measurement")
    bench.add_argument("--race", action="store_true", help="also time us to the score of ten minutes of the baseline")
    bench.add_argument("--json", **as_json)  # type: ignore[arg-type]

    command("config", "print every setting, resolved, as a file to edit")
    return parser


def _split_keys(words: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Take out `--section.key value`. The schema checks them, so they mean the same as in a file."""
    rest, changes, remaining = [], {}, iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if not (name.startswith("--") and "." in name):
            rest.append(word)
            continue
        value = value if equals else next(remaining, "--")
        if value.startswith("--"):
            raise UserError(f"{name} has no value; write it as `{name} VALUE`")
        changes[name[2:].replace("-", "_").lower()] = value
    return rest, changes


def main(words: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's idle threads would spin on the learner's cores
    threadpool_limits(1, "blas")  # where Gymnasium has loaded numpy already
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a user's note may not fit the terminal's encoding
    logging.basicConfig(format="warning: %(message)s")
    try:
        with explained():
            rest, changes = _split_keys(sys.argv[1:] if words is None else words)
            arguments = _parser().parse_args(rest)
            if changes and not arguments.configured:
                raise UserError(f"`{arguments.command}` takes no --{next(iter(changes))}; leave it out")
            arguments.changes = changes
            return int(importlib.import_module(f"sweeper_rl.cli.{arguments.command}").run(arguments))
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return INTERRUPTED
