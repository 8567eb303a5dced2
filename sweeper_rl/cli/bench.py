"""`sweeper bench speed`."""

import json
import sys
from argparse import Namespace

from sweeper_rl.errors import UserError
from sweeper_rl.evaluate.speed import measure, race


def run(arguments: Namespace) -> int:
    if not 0 < arguments.seconds <= 3600:
        raise UserError(f"--seconds should be above 0 and at most 3600, but is {arguments.seconds}; correct it")
    figures = measure(arguments.seconds, lambda what: print(f"measuring {what}", file=sys.stderr))
    if arguments.race:
        print("racing ten minutes of Stable-Baselines3", file=sys.stderr)
        figures |= race()
    if arguments.json:
        print(json.dumps(figures))
    else:
        for name, figure in figures.items():
            print(f"{name:32}{figure:12,.2f}")
    return 0
