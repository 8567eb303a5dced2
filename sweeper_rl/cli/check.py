"""`sweeper check`."""

import json
from argparse import Namespace

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch.namespace import read_namespace


def run(arguments: Namespace) -> int:
    """Exits with 1 if it finds a fault."""
    config = load_config(arguments.config, arguments.robot, arguments.changes)
    if not 1 <= arguments.seconds <= 60:
        raise UserError(f"--seconds should be 1 to 60, but is {arguments.seconds}; correct it")
    namespace = read_namespace(arguments.namespace)
    from sweeper_rl.ros.preflight.findings import Level
    from sweeper_rl.ros.preflight.listen import preflight

    findings = preflight(config, namespace, arguments.seconds)
    faults = sum(finding.level is Level.FAULT for finding in findings)
    if arguments.json:
        print(json.dumps({"ready": not faults, "findings": [finding._asdict() for finding in findings]}))
    else:
        for level, subject, text in findings:
            print(f"{level.value:8}{subject}: {text}")
        print(f"Not ready: {faults} to mend." if faults else "Ready.")
    return 1 if faults else 0
