"""`sweeper train`."""

import shlex
import sys
from argparse import Namespace

from sweeper_rl.cli.main import INTERRUPTED
from sweeper_rl.config.load import load_config, preset_for
from sweeper_rl.config.schema import Config
from sweeper_rl.env.episodes import map_sites
from sweeper_rl.errors import UserError
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.signals import StopRequest, orphaned
from sweeper_rl.task.user_terms import Terms

SHORT_FLAGS = "minutes", "steps", "seed", "algo", "data", "world", "map", "device", "note"


def run(arguments: Namespace) -> int:
    folder = RunFolder(arguments.out)
    config = _checked_config(arguments, folder)

    # torch takes seconds to import, so mistakes are caught first.
    from sweeper_rl.learn.training import Training
    from sweeper_rl.report.conclusion import conclude, train

    stop = StopRequest(interrupts=True)
    training = Training(config, folder, arguments.resume)
    stop.interrupts = False  # from here on there is work to save
    if not training.share_left:
        print("The budget is already spent. It is a total: raise --minutes or --steps to train on.", file=sys.stderr)
    if not train(training, lambda _: not (stop or orphaned())):
        print(f"Stopped and saved. Carry on with: sweeper train --out {shlex.quote(str(folder.path))} --resume")
        return INTERRUPTED
    stop.interrupts = True
    print(conclude(training))
    return 0


def _checked_config(arguments: Namespace, folder: RunFolder) -> Config:
    flags = vars(arguments)
    changes = {f"train.{name}": flags[name] for name in SHORT_FLAGS if flags[name] is not None}
    changes |= arguments.changes
    if arguments.resume:
        changes = folder.resumed_changes(changes)
        config = load_config(arguments.config, arguments.robot, changes, base=load_config(folder.config))
    else:
        preset = load_config(preset_for(changes.get("train.algo")))
        base = preset if preset.train.is_offline or not arguments.config else None  # --config may name the data's
        config = load_config(arguments.config, arguments.robot, changes, base)
        folder.require_new()
        if config.train.is_offline:
            config = _with_the_recorded_robot(config, is_named=bool(arguments.robot))
    if config.train.world == "ros":
        raise UserError("the world `ros` needs the nodes; run `sweeper up train_sim world:=ros`")
    if config.train.data and not config.train.is_offline:
        raise UserError(f"{config.train.algo} learns by driving, and reads no --data; give --algo bc or --algo iql")
    Terms(config)  # refuses a faulty file of reward terms
    return config


def _with_the_recorded_robot(config: Config, is_named: bool) -> Config:
    """Unless the user has set one. A policy file has to carry the robot that its actions were meant for."""
    from sweeper_rl.datasets.reading import recorded_robot  # Minari is an extra

    robot = recorded_robot(config)
    if config.train.map:  # which only the closing evaluation reads
        map_sites(config, config.train.map)
    return config if is_named or config.robot != Config().robot else config.model_copy(update={"robot": robot})
