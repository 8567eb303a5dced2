"""`sweeper doctor`."""

import json
from argparse import Namespace

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.report import cheats
from sweeper_rl.report.doctor import OFFLINE, TOO_EARLY, Finding, examine
from sweeper_rl.runs.folder import RunFolder
from sweeper_rl.runs.history import History, latest_config
from sweeper_rl.terminal import waiting


def run(arguments: Namespace) -> int:
    folder = RunFolder(arguments.run) if arguments.run else None
    has_settings = arguments.config or arguments.robot or arguments.changes
    if arguments.cheats:
        _play_cheats(arguments, folder)
    elif folder and not has_settings:
        _examine_run(arguments, folder)
    else:
        raise UserError("give a run folder alone to examine it, or --cheats to try weights before training")
    return 0


def _play_cheats(arguments: Namespace, folder: RunFolder | None) -> None:
    base = latest_config(folder) if folder else None
    config = load_config(arguments.config, arguments.robot, arguments.changes, base)
    with waiting("playing the cheats"):
        returns, findings = cheats.check(config)
    if arguments.json:
        print(json.dumps({"returns": returns, "findings": [finding._asdict() for finding in findings]}))
        return
    for name, total in returns.items():
        print(f"{name:18}{total:12.1f}")
    print(_describe(findings) or "No cheat earns as much as honest cleaning.")


def _examine_run(arguments: Namespace, folder: RunFolder) -> None:
    history = History(folder)
    findings = examine(history)
    if arguments.json:
        listed = [finding._asdict() for finding in findings or []]
        print(json.dumps({"too_early": findings is None, "findings": listed}))
    elif findings is None:
        print(TOO_EARLY)
    elif history.config.train.is_offline:
        print(OFFLINE)
    else:
        print(_describe(findings) or "Nothing is wrong that the doctor knows of.")


def _describe(findings: list[Finding]) -> str:
    return "\n".join(f"{finding.kind}: {finding.evidence}\n  To mend it, {finding.advice}." for finding in findings)
