"""`sweeper train`."""

import shlex
import sys
from argparse import Namespace

from sweeper_rl.cli.main import INTERRUPTED
from sweeper_rl.config.load import load_config, preset_for
from sweeper_rl.config.schema import Config
from sweeper_rl.errors import UserError
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.signals import StopRequest, orphaned
from sweeper_rl.task.user_terms import Terms

SHORT_FLAGS = "minutes", "steps", "seed", "algo", "world", "map", "device", "note"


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
        config = load_config(arguments.config or preset_for(changes.get("train.algo")), arguments.robot, changes)
        folder.require_new()
    if config.train.world == "ros":
        raise UserError("the world `ros` needs the nodes; run `sweeper up train_sim world:=ros`")
    Terms(config)  # refuses a faulty file of reward terms
    return config
