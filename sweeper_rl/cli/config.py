"""`sweeper config`."""

from argparse import Namespace

from sweeper_rl.config.load import load_config, to_yaml


def run(arguments: Namespace) -> int:
    print(to_yaml(load_config(arguments.config, arguments.robot, arguments.changes)), end="")
    return 0
