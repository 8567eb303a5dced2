"""`sweeper doctor`."""

import json
from argparse import Namespace

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.report import cheats
from sweeper_rl.report.doctor import TOO_EARLY, examine
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import History, latest_config
from sweeper_rl.terminal import waiting


def run(arguments: Namespace) -> int:
    folder = RunFolder(arguments.run) if arguments.run else None
    if arguments.cheats:
        base = latest_config(folder) if folder else None
        with waiting("playing the cheats"):
            returns, findings = cheats.check(load_config(arguments.config, arguments.robot, arguments.changes, base))
        result: dict[str, object] = {"returns": returns}
        lines = [f"{name:18}{total:12.1f}" for name, total in returns.items()]
        lines += ["No cheat earns as much as honest cleaning."] * (not findings)
    elif folder and not (arguments.config or arguments.robot or arguments.changes):
        found = examine(History(folder))
        findings, result = found or [], {"too_early": found is None}
        lines = [TOO_EARLY if found is None else "Nothing is wrong that the doctor knows of."] * (not findings)
    else:
        raise UserError("give a run folder alone to examine it, or --cheats to try weights before training")
    if arguments.json:
        print(json.dumps(result | {"findings": [finding._asdict() for finding in findings]}))
    else:
        print("\n".join(lines + [f"{x.kind}: {x.evidence}\n  To mend it, {x.advice}." for x in findings]))
    return 0
