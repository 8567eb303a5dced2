"""`sweeper train`."""

import sys
from argparse import Namespace
from pathlib import Path

from sweeper_rl.cli.main import INTERRUPTED
from sweeper_rl.config.load import load_config
from sweeper_rl.learn.run_folder import RunFolder
from sweeper_rl.signals import StopRequest, interrupt_on_signals

SHORT_FLAGS = "minutes", "steps", "seed", "algo", "world", "map", "device"


def run(arguments: Namespace) -> int:
    folder = RunFolder(arguments.out)
    changes = {f"train.{name}": value for name in SHORT_FLAGS if (value := getattr(arguments, name)) is not None}
    changes |= arguments.changes
    if changes.get("train.map"):
        changes["train.map"] = str(Path(changes["train.map"]).expanduser().resolve())  # a resume may start elsewhere
    config = load_config(arguments.config, arguments.robot, changes)
    if not arguments.resume:
        folder.require_new()

    # torch takes seconds to import, so mistakes are caught first.
    from sweeper_rl.learn.checkpoint import read_header
    from sweeper_rl.learn.training import Training
    from sweeper_rl.study.train import conclude, train

    if arguments.resume:
        if "train.minutes" in changes:
            changes.setdefault("train.steps", 0)
        config = load_config(arguments.config, arguments.robot, changes, base=read_header(folder.checkpoint)[0])
    print("Building scenes and kernels; the first start also compiles them.", file=sys.stderr)
    training, stop = Training(config, folder, arguments.resume), StopRequest()
    if not training.share_left:
        print("The budget is already spent. It is a total: raise --minutes or --steps to train on.", file=sys.stderr)
    if not train(training, lambda _: not stop):
        print(f"Stopped and saved. Carry on with: sweeper train --out {folder.path} --resume")
        return INTERRUPTED
    interrupt_on_signals()
    print(conclude(training))
    return 0
