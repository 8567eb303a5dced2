"""Launch arguments, from text to values."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from sweeper_rl.core.types import Pose
from sweeper_rl.errors import UserError
from sweeper_rl.ros.launch.stacks import STACKS

Arguments = dict[str, str]


def with_defaults(stack: str, given: Mapping[str, str]) -> Arguments:
    """All of the stack's arguments. An unknown one is refused, and so is the lack of a needed one."""
    table = STACKS[stack]
    for name in given:
        if name not in table:
            raise UserError(f"{stack} has no argument {name}; it takes {', '.join(table)}")
    arguments = {name: given.get(name) or argument.default for name, argument in table.items()}
    missing = [name for name, argument in table.items() if argument.needed and not arguments[name]]
    if missing:
        wanted = " and ".join(f"{name}:= ({table[name].description})" for name in missing)
        raise UserError(f"{stack} is missing {' and '.join(missing)}; give {wanted}")
    return arguments


def typed(arguments: Arguments, name: str, kind: type) -> Any:
    try:
        return TypeAdapter(kind).validate_python(arguments[name])
    except ValidationError:
        expected = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
        raise UserError(f"{name} should be {expected}, but is {arguments[name]!r}; correct it") from None


def is_a_live_map(map_argument: str) -> bool:
    """Whether it names the map that a mapper is making. In release 1.0.0 it could only be a file."""
    return map_argument.lower() == "live" and not Path(map_argument).is_file()


def read_start(text: str) -> Pose | None:
    if not text:
        return None
    try:
        x, y, yaw = map(float, text.strip("[]() ").replace(",", " ").split())
        if math.isfinite(x + y + yaw):
            return x, y, yaw
    except ValueError:
        pass
    raise UserError(f"start should be three numbers, but is {text!r}; write it as X,Y,YAW")
