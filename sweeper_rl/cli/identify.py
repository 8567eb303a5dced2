"""`sweeper identify`."""

import json
from argparse import Namespace
from typing import Any

from sweeper_rl.config.load import load_config
from sweeper_rl.errors import UserError
from sweeper_rl.identify.fit import Parameter
from sweeper_rl.identify.robot_file import identify, read_log, verdict
from sweeper_rl.terminal import waiting


def run(arguments: Namespace) -> int:
    out = arguments.out
    if out.suffix.lower() not in (".yaml", ".yml") or out.is_dir() or out.name == "metadata.yaml":
        raise UserError(f"--out should be the robot file to write, but is {out}; give a name that ends in .yaml")
    # Fitting again keeps what the user has written in the file, such as topics and sizes.
    earlier_fit = out if out.exists() else None
    config = load_config(arguments.config, arguments.robot or earlier_fit, arguments.changes)
    with waiting("reading and fitting"):
        logs = [read_log(path, config, arguments.pose_topic) for path in arguments.logs]
        result = identify(logs, config, out)
    print(json.dumps(result) if arguments.json else _describe(result))
    return 0


def _describe(result: dict[str, Any]) -> str:
    lines = []
    for name, fields in result["parameters"].items():
        parameter = Parameter(**fields)
        lines.append(f"{name:20}{parameter.value:9.4g}  {verdict(name, parameter)}")
    for name, errors in result["held_out"].items():
        shown = [f"{value:.3f} {key.split('_')[1]}" for key, value in errors.items() if value is not None]
        lines.append(f"Held-out error after 3 s, {name}: {', '.join(shown) or 'the log is too short'}")
    lines += [f"Note: {note}." for note in result["notes"]]
    return "\n".join([*lines, f"Robot file: {result['robot_file']}", f"Picture: {result['picture']}"])
