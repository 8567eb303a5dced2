"""`sweeper ctl`."""

import json
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from sweeper_rl.ros.launch.namespace import read_namespace

if TYPE_CHECKING:
    from sweeper_rl.ros.control.connection import Connection
    from sweeper_rl.ros.control.status import Figure, Status

TITLES = 10  # columns
LEFTOVER = "{area_m2:.1f} m^2 {why} near ({x:.1f}, {y:.1f})"
TRAINING_FIGURES = {
    "seconds": "{:.0f} s",
    "steps": "{:,.0f} steps",
    "decisions_per_second": "{:,.0f} decisions/s",
    "score": "score {:.0f}",
    "coverage": "swept {:.0%}",
}


def run(arguments: Namespace) -> int:
    """Exits with 2 if the stack refuses or is not found, and with 1 if a node does not answer."""
    namespace = read_namespace(arguments.namespace)
    from sweeper_rl.ros.control.connection import NoAnswer, talk_to

    try:
        talk_to(namespace, lambda stack: print(_carry_out(arguments, stack), flush=True))
    except NoAnswer as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


def _carry_out(arguments: Namespace, stack: "Connection") -> str:
    """Each action imports only what it needs, so that `estop` waits for nothing else."""
    if arguments.action == "status":
        from sweeper_rl.ros.control.status import read_status

        status = read_status(stack)
        return json.dumps(status._asdict()) if arguments.json else _describe(status)
    if arguments.action == "set":
        from sweeper_rl.ros.control.settings import set_key

        key = arguments.key.replace("-", "_").lower()
        value = set_key(stack, key, arguments.value)
        return f"{key} = {value if isinstance(value, str) else json.dumps(value)}"
    if arguments.action == "start" and arguments.rooms is not None:
        from sweeper_rl.ros.control.settings import choose_rooms

        choose_rooms(stack, arguments.rooms)
    from sweeper_rl.ros.control.actions import ACTIONS

    return ACTIONS[arguments.action](stack)


def _describe(status: "Status") -> str:
    rows = {"state": status.state, "reason": status.reason}
    if status.coverage is not None:
        rows["coverage"] = f"{status.coverage:.1%}"
    elif status.swept_m2 is not None:
        rows["swept"] = f"{status.swept_m2:.1f} m^2 so far; the robot is still exploring"
    if status.rooms:
        rows["rooms"] = ", ".join(f"{name} {share:.0%}" for name, share in status.rooms.items())
    if status.battery is not None:
        rows["battery"] = f"{status.battery:.0%}"
    if status.leftovers:
        rows["left"] = ("\n" + " " * TITLES).join(LEFTOVER.format(**leftover) for leftover in status.leftovers)
    elif status.put_off_m2:
        rows["put off"] = f"{status.put_off_m2:.1f} m^2 behind a blockage"
    if status.teammates is not None:
        rows["team"] = ", ".join(status.teammates) or "no teammate is heard"
    rows["ignored"] = "; ".join(f"{name}: {reason}" for name, reason in (status.ignored or {}).items())
    rows["gate"] = status.gate
    if status.armed is not None:
        rows["armed"] = "yes" if status.armed else "no"
    if status.training:
        rows["training"] = _describe_training(status.training)
    if status.silent:
        rows["silent"] = f"{', '.join(status.silent)} (still starting, or stuck)"
    return "\n".join(f"{title:{TITLES}}{text}" for title, text in rows.items() if text)


def _describe_training(figures: "dict[str, Figure]") -> str:
    parts = [f"{figures.get('phase', 'running')} in {figures['run']}"]
    for name, form in TRAINING_FIGURES.items():
        if isinstance(figures.get(name), float):
            parts.append(form.format(figures[name]))
    return ", ".join(parts)
